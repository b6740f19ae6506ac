// The demo's storefront. The cart lives in this page, and the widget is told of each change.

const WATCH_MS = 1500;
const $ = (id) => document.getElementById(id);
const copyOf = (id) => $(id).content.firstElementChild.cloneNode(true);
const newCartId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

const shop = await (await fetch("shop.json")).json();
const products = new Map(shop.products.map((product) => [product.item, product]));
const { currency } = shop.products[0];
const money = new Intl.NumberFormat("en", { style: "currency", currency }).format;
const cart = new Map(); // Each item's quantity.
let cartId = newCartId();
let ordered = []; // The last order's products, new ones first.
let watching;

function tile({ item, name, price }, label, act, quantity = 1) {
  const made = copyOf("product-template");
  made.querySelector("a").href = `#product/${item}`;
  made.querySelector("img").src = `pictures/${item}.svg`;
  made.querySelector("span").textContent = quantity > 1 ? `${name} × ${quantity}` : name;
  made.querySelector("b").textContent = money(price * quantity);
  const button = made.querySelector("button");
  Object.assign(button, { textContent: label, ariaLabel: `${label}: ${name}`, onclick: act });
  return made;
}

function add(...items) {
  for (const item of items) {
    if (products.has(item)) cart.set(item, Math.min((cart.get(item) ?? 0) + 1, 99));
  }
  draw();
}

function remove(item) {
  cart.delete(item);
  open();
}

function draw() {
  const [name, item] = location.hash.slice(1).split("/");
  const product = name === "product" && products.get(item);
  const isKnown = product || name === "cart" || (name === "thanks" && ordered.length);
  const view = isKnown ? name : "shop";
  for (const one of document.querySelectorAll("main > div")) one.hidden = one.id !== `view-${view}`;

  const lines = [...cart].map(([item, quantity]) => ({ ...products.get(item), quantity }));
  $("count").textContent = lines.reduce((sum, line) => sum + line.quantity, 0);
  $("total").textContent = money(lines.reduce((sum, line) => sum + line.price * line.quantity, 0));
  $("lines").replaceChildren(
    ...lines.map((line) => tile(line, "Remove", () => remove(line.item), line.quantity)),
  );
  $("empty").hidden = cart.size > 0;
  $("filled").hidden = cart.size === 0;
  if (product) {
    $("picture").src = `pictures/${item}.svg`;
    $("aisle").textContent = product.category;
    $("name").textContent = product.name;
    $("price").textContent = money(product.price);
    $("buy").onclick = () => add(item);
  }

  // Only the widget in view has items, since each answer counts as shown.
  $("row").items = view === "cart" ? [...cart.keys()] : [];
  $("bundle").items = product ? [item] : [];
  $("watched").items = view === "thanks" ? [ordered[0].item] : [];
  for (const id of ["row", "bundle"]) $(id).setAttribute("cart-id", cartId);
  clearInterval(watching);
  if (view === "thanks") watching = setInterval(() => $("watched").refresh(), WATCH_MS);
}

function open() {
  draw();
  document.querySelector("main > div:not([hidden]) h1").focus();
  scrollTo(0, 0);
}

async function checkOut() {
  const response = await fetch("checkout", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({
      cart_id: cartId,
      quantities: Object.fromEntries(cart),
      with_friends: $("with-friends").checked,
    }),
  });
  if (!response.ok) throw new Error((await response.json()).detail);
  ordered = [...cart.keys()].map((item) => products.get(item)).sort((a, b) => isNew(b) - isNew(a));
  $("watched").setAttribute("heading", `Bought with ${ordered[0].name}, right now`);
  $("learning").textContent = progress([]);
  cart.clear();
  cartId = newCartId();
  location.hash = "thanks";
}

function isNew(product) {
  return product.category === shop.newAisle;
}

function progress(suggested) {
  const [first, ...others] = ordered;
  if (!isNew(first) || !others.length) {
    return `Your order is in. To see suggestions change at once, order something from
      “${shop.newAisle}” with any other product: the rest have hundreds of orders behind them.`;
  }
  const learnt = others.find((other) => suggested.some(({ item }) => item === other.item));
  return learnt
    ? `The shop has learnt that ${learnt.name} goes with ${first.name}.`
    : `Your order is in. Watch here for a few seconds: once a few orders agree, the shop
      suggests something with ${first.name}.`;
}

document.head.append(
  Object.assign(document.createElement("script"), { src: `${shop.service}/widget.js` }),
);
$("friends").textContent = shop.friends;
for (const [aisle, shelf] of Map.groupBy(shop.products, (product) => product.category)) {
  const section = $("aisles").appendChild(copyOf("aisle-template"));
  section.querySelector("h2").textContent = aisle;
  section.querySelector("ul").append(...shelf.map((one) => tile(one, "Add", () => add(one.item))));
}

addEventListener("hashchange", open);
addEventListener("bought-with:add", ({ target, detail }) => {
  add(...detail.items);
  if (target === $("bundle")) location.hash = "cart";
});
$("row").addEventListener("bought-with:answer", ({ detail }) => {
  $("held-out").hidden = detail.reason !== "held_out";
});
$("watched").addEventListener("bought-with:answer", ({ detail }) => {
  const text = ordered.length ? progress(detail.recommendations) : "";
  if ($("learning").textContent !== text) $("learning").textContent = text;
});
$("check-out").onclick = async ({ target }) => {
  target.disabled = true;
  $("trouble").textContent = "";
  await checkOut().catch((error) => ($("trouble").textContent = error.message));
  target.disabled = false;
};
draw();
