// Calls to the REST API, and who is logged in.

export const session = { title: "edgeiris", name: null, role: null, csrf: null };

export const isAdministrator = () => session.role === "administrator";

export async function request(method, path, body) {
  const headers = { "X-CSRF-Token": session.csrf ?? "", ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(`/api/${path}`, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new Error("the device does not answer");
  });
  if (response.status === 401 && session.name) location.reload(); // which also drops all that was on show
  if (!response.ok) throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
  return response;
}

export async function call(method, path, body) {
  const response = await request(method, path, body);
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
