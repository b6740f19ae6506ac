// Makes elements and updates them in place. Text only ever becomes a text node or an attribute.

const EVENTS = ["onclick", "onchange", "oninput", "onsubmit", "onkeydown", "onpointermove", "onpointerleave"];

/** `h("p.note", {title: "…"}, "text", child)`. The attributes may be left out. */
export function h(selector, ...rest) {
  return make((tag) => document.createElement(tag), selector, rest);
}

export function svg(selector, ...rest) {
  return make((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), selector, rest);
}

function make(create, selector, rest) {
  const [tag, ...classes] = selector.split(".");
  const element = create(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...nodes(rest));
  return element;
}

/** Lists are flattened, and `condition && child` may leave a child out. */
function nodes(children) {
  return children
    .flat(Infinity)
    .filter(Boolean)
    .map((child) => (child instanceof Node ? child : new Text(child)));
}

/**
 * Makes `region` show `children`, keeping the elements that it has wherever it can, so that focus
 * and selected text outlast a refresh. A `data-key` says which of its siblings an element is.
 */
export function show(region, ...children) {
  const focused = region.contains(document.activeElement) && document.activeElement;
  const place = focused && controlsIn(region).indexOf(focused);
  updateChildren(region, nodes(children));
  if (!focused || focused === document.activeElement) return;
  // If the focused control has gone, the one that took its place is next.
  const controls = controlsIn(region);
  const next = focused.isConnected ? focused : (controls[place] ?? controls.at(-1));
  if (next) next.focus();
  else focusOn(region);
}

function controlsIn(region) {
  const all = region.querySelectorAll("a[href], button, input, select, summary");
  return [...all].filter((control) => control.checkVisibility() && !control.disabled);
}

/** Focuses an element that Tab doesn't stop at. */
export function focusOn(element) {
  element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

function updateChildren(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, kindOf);
  const children = wanted.map((node) => update(spare.get(kindOf(node))?.shift(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  children.forEach((node, place) => {
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place]);
  });
}

function kindOf(node) {
  return `${node.nodeName} ${node.classList?.[0]} ${node.dataset?.key}`;
}

function update(old, wanted) {
  if (!old) return wanted;
  if (old instanceof Text) {
    if (old.data !== wanted.data) old.data = wanted.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const event of EVENTS) old[event] = wanted[event];
  updateChildren(old, [...wanted.childNodes]);
  return old;
}
