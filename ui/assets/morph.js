// morph changes a node, as little as it can, until it equals another. What stays the same node keeps its
// scroll position, selection and focus. Siblings are matched by id or data-key, and else by order.
"use strict";

function morph(node, target) {
  if (node.isEqualNode(target)) return;
  if (node.nodeType === Node.ELEMENT_NODE) {
    morphAttributes(node, target);
    morphChildren(node, target);
  } else if (target.data.startsWith(node.data)) {
    node.appendData(target.data.slice(node.length)); // Setting the whole would drop a selection.
  } else {
    node.data = target.data;
  }
}

function morphAttributes(node, target) {
  for (const name of node.getAttributeNames()) {
    // Whether <details> is open is the reader's choice.
    if (!target.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of target.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
}

function morphChildren(parent, target) {
  const keyOf = (node) => `${node.nodeName} ${node.id || node.dataset?.key || ""}`;
  const candidates = new Map();
  for (const node of [...parent.childNodes].reverse()) {
    if (!candidates.has(keyOf(node))) candidates.set(keyOf(node), []);
    candidates.get(keyOf(node)).push(node);
  }
  const pairs = [...target.childNodes].map((wanted) => [candidates.get(keyOf(wanted))?.pop(), wanted]);
  for (const unused of candidates.values()) unused.forEach((node) => node.remove());

  // Moving a node drops its focus and selection, so its siblings move around the one that has them.
  const selection = getSelection();
  const inUse = selection.isCollapsed ? document.activeElement : selection.anchorNode;
  let next = parent.firstChild;
  for (const [node, wanted] of pairs) {
    if (node && (node === next || node.contains(inUse))) {
      while (next !== node) {
        const passed = next;
        next = next.nextSibling;
        passed.remove();
      }
      next = node.nextSibling;
    } else {
      parent.insertBefore(node ?? wanted, next);
    }
    if (node) morph(node, wanted);
  }
}
