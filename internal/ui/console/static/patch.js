// Brings a part of the page up to date by changing only what differs. What the operator
// has typed, chosen, focused or selected lives in the nodes, and stays with them.

const kind = (node) => node instanceof Element ? [node.tagName, node.id, node.getAttribute("class"), node.getAttribute("name")].join() : node.nodeName;

function patchAttributes(element, fresh) {
  for (const name of element.getAttributeNames().filter((name) => !fresh.hasAttribute(name))) {
    element.removeAttribute(name);
  }
  for (const { name, value } of [...fresh.attributes].filter(({ name, value }) => element.getAttribute(name) !== value)) {
    element.setAttribute(name, value);
  }
}

// No node is moved, since that would take the focus and the selection from it.
function patchChildren(parent, fresh) {
  const left = [...parent.childNodes];
  const wanted = new Set([...fresh.children].map((child) => child.outerHTML));
  const unchanged = new Set([...parent.children].filter((child) => wanted.has(child.outerHTML)));
  const partnerOf = (child) => {
    if (!(child instanceof Element)) {
      return left[0]?.nodeName === child.nodeName ? left[0] : undefined;
    }
    // An element that has changed takes the place of a like one, but never at the cost of one that has not.
    const like = left.find((old) => unchanged.has(old) || kind(old) === kind(child));
    return left.find((old) => old.isEqualNode(child)) ?? (unchanged.has(like) ? undefined : like);
  };
  for (const child of [...fresh.childNodes]) {
    const partner = partnerOf(child);
    if (partner) {
      left.splice(0, left.indexOf(partner)).forEach((gone) => gone.remove());
      patch(left.shift(), child);
    } else {
      parent.insertBefore(child, left[0] ?? null);
    }
  }
  left.forEach((gone) => gone.remove());
}

export function patch(node, fresh) {
  if (node.isEqualNode(fresh)) {
    return;
  }
  if (node instanceof Element) {
    patchAttributes(node, fresh);
    patchChildren(node, fresh);
  } else {
    node.data = fresh.data;
  }
}
