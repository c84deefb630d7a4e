// Strings only ever become text nodes, so markup in an answer or a source stays text.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

export async function ask(path, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Run `fineval-repro review` again and open its new link; all earlier grades are kept.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
