// Calls to the REST API, who is logged in, and whether what is on show is live.

export const session = { title: "edgeiris", name: null, role: null, csrf: null, timezone: null };

export const isAdministrator = () => session.role === "administrator";

// A cut cable and a stalled server give no error, so every request has a limit.
const PATIENCE_MILLISECONDS = { read: 15_000, change: 120_000, file: 600_000 };
const LIVE_MILLISECONDS = 4000;

function unanswered(method) {
  const doubt = method === "GET" ? "" : "; check whether this was done before you try again";
  return new Error(`the device does not answer${doubt}`);
}

// `more` is for fetch. An error has the answer's `status`, if there was an answer.
export async function request(method, path, body, more = {}) {
  const headers = { "X-CSRF-Token": session.csrf ?? "", ...(body && { "Content-Type": "application/json" }) };
  const signal = AbortSignal.timeout(PATIENCE_MILLISECONDS.file);
  const response = await fetch(`/api/${path}`, { method, headers, body: body && JSON.stringify(body), signal, ...more }).catch(() => {
    throw unanswered(method);
  });
  if (response.status === 401 && session.name) dispatchEvent(new Event("loggedout"));
  if (response.ok) return response;
  const { error = response.statusText } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { status: response.status });
}

export async function call(method, path, body, more) {
  const signal = AbortSignal.timeout(PATIENCE_MILLISECONDS[method === "GET" ? "read" : "change"]);
  const response = await request(method, path, body, { signal, ...more });
  return response.status === 204 ? null : response.json().catch(() => Promise.reject(unanswered(method)));
}

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

// For each poll that fails or hangs: why, and when it last worked. The frame shows it upon the event `liveness`.
export const stalled = new Map();

// Runs `work` again and again, never twice at once, until the page that gave `signal` is left. When it fails, or has
// taken too long, the page is marked as not live until it works again, and `failed` is told.
export async function poll(signal, milliseconds, work, failed = () => {}) {
  const own = Symbol();
  let since = Date.now();
  const revive = () => stalled.delete(own) && dispatchEvent(new Event("liveness"));
  function stall(error) {
    if (signal.aborted) return;
    stalled.set(own, { since, why: error.message });
    dispatchEvent(new Event("liveness"));
    failed(error);
  }
  signal.addEventListener("abort", revive);
  while (!signal.aborted) {
    const overdue = setTimeout(() => stall(unanswered("GET")), LIVE_MILLISECONDS);
    await work().then(() => ((since = Date.now()), revive()), stall);
    clearTimeout(overdue);
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}
