// Calls to the REST API, and who is logged in.

export const session = { title: "edgeiris", name: null, role: null, csrf: null };

export const isAdministrator = () => session.role === "administrator";

// `more` is for fetch. An error has the answer's `status`, if there was an answer.
export async function request(method, path, body, more = {}) {
  const headers = { "X-CSRF-Token": session.csrf ?? "", ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(`/api/${path}`, { method, headers, body: body && JSON.stringify(body), ...more }).catch(() => {
    throw new Error("the device does not answer");
  });
  if (response.status === 401 && session.name) location.reload(); // which also drops all that was on show
  if (response.ok) return response;
  const { error = response.statusText } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { status: response.status });
}

export async function call(method, path, body, more) {
  const response = await request(method, path, body, more);
  return response.status === 204 ? null : response.json();
}

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

// Runs `work` again and again, never twice at once, until the page that gave `signal` is left.
export async function poll(signal, milliseconds, work, failed) {
  while (!signal.aborted) {
    await work().catch((error) => signal.aborted || failed(error));
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}
