// Asking the server, so that only the newest answer counts.

// Returns a reply's JSON. Any failure is an Error with a message for the user, and a refusal's other fields.
// Its `isTemporary` says that the request itself was fine, so trying again may help.
export async function ask(path, parameters, signal) {
  const reply = await fetch(`${path}?${new URLSearchParams(parameters)}`, { signal }).catch(() => null);
  const body = await reply?.json().catch(() => null);
  signal?.throwIfAborted();
  if (!reply) throw Object.assign(new Error("The server does not answer."), { isTemporary: true });
  if (reply.ok && body) return body;
  const message = body?.message ?? `The server could not answer (HTTP ${reply.status}).`;
  throw Object.assign(new Error(message), body, { isTemporary: reply.status !== 400 });
}

// Returns a function that gives a new signal, and aborts the one that it gave before.
export function signalSource() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
