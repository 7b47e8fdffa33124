// What this browser remembers. Keys hold the page's path, as a proxy may serve several Studios.

const keyOf = (name) => `markscheme:${location.pathname}:${name}`;

export function recall(name) {
  return localStorage.getItem(keyOf(name));
}

export function remember(name, value) {
  if (value) localStorage.setItem(keyOf(name), value);
  else localStorage.removeItem(keyOf(name));
}
