// How the pages word what keeps somebody out, and their eyes.

import { badge } from "./dom.js";

// By the API's `status`.
const STANDINGS = {
  active: ["Active", "good"],
  suspended: ["Suspended", "bad"],
  no_eyes: ["Waiting for eyes", "warn"],
  expired: ["Expired", "warn"],
  not_yet_valid: ["Not yet valid", "warn"],
  no_group: ["In no open group", "warn"],
  damaged: ["Damaged record", "bad"],
};

// By the filter's `state`.
export const STATES = Object.fromEntries(Object.entries(STANDINGS).map(([key, [text]]) => [key === "no_eyes" ? "waiting" : key, text]));

export const standing = (person) => [badge(...STANDINGS[person.status]), person.same_eye_as.length > 0 && [" ", badge("Two names", "warn")]];

export const groupsOf = (person) => person.groups.join(", ") || "default";

export const imagesOf = (person) => Object.entries(person.eyes).map(([side, count]) => `${count} of the ${side} eye`).join(", ") || "none";

export const people = (count) => (count === 1 ? "1 person" : `${count.toLocaleString()} people`);
