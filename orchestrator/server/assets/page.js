// @ts-check
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />

// What every page has: graphs that load as they come into view, keys, and buttons that copy.

import { Explorer } from "./explorer.js";
import { Graph, make } from "./graph.js";

/** @param {HTMLElement} holder */
function show(holder) {
  const { href } = holder.dataset;
  if (!href) return new Explorer(holder);
  // The caption beside it is the link for keys and for screen readers.
  const link = make("a", {
    class: "plot",
    href,
    tabindex: -1,
    "aria-hidden": "true",
  });
  return new Graph(holder, link);
}

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting && target instanceof HTMLElement) {
      watcher.unobserve(target);
      show(target);
    }
  }
}, { rootMargin: "100px" });
for (const graph of document.querySelectorAll(".graph")) watcher.observe(graph);

/** @param {number} step */
function focusItem(step) {
  const items = [...document.querySelectorAll("a.item")];
  const current = document.activeElement?.closest("tr, .card");
  const at = items.findIndex((item) => current?.contains(item));
  const next = items[at < 0 ? 0 : at + step];
  if (next instanceof HTMLElement) next.focus();
}

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof Element &&
    event.target.matches("input:not([type=checkbox]), textarea");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  } else if (event.key === "j" || event.key === "k") {
    focusItem(event.key === "j" ? 1 : -1);
  }
});

// Browsers offer the clipboard only on HTTPS and loopback.
for (const text of isSecureContext ? document.querySelectorAll(".copy") : []) {
  const button = document.createElement("button");
  button.textContent = "Copy";
  button.onclick = async () => {
    await navigator.clipboard.writeText(text.textContent ?? "");
    button.textContent = "Copied";
  };
  text.after(button);
}
