// Strings only ever become text nodes, so markup in an answer or a source stays text.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

// The server sends Markdown as strings and [tag, children], with no attributes.
export function markdown(nodes) {
  const build = (node) => {
    if (typeof node === "string") return node;
    const built = element(node[0], "", ...node[1].map(build));
    // These scroll sideways, which takes the focus to do by keyboard.
    if (built.matches("table, pre")) built.tabIndex = 0;
    return built;
  };
  return element("div", "prose markdown", ...nodes.map(build));
}

export async function ask(path, body) {
  const options = body && { method: "POST", body: JSON.stringify(body), keepalive: true };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Run `fineval-repro review` again and open its new link; all earlier grades are kept.");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { isBehind: response.status === 409 });
  return response.json();
}
