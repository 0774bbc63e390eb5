// @ts-check
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />

// What every page has: graphs that load as they come into view, keys, and buttons that copy.

import { Explorer } from "./explorer.js";
import { Graph, make } from "./graph.js";

const THUMBNAIL_POINTS = 120;

/** @param {HTMLElement} holder */
async function show(holder) {
  const isLarge = holder.classList.contains("large");
  const query = new URLSearchParams(
    isLarge ? {} : { limit: String(THUMBNAIL_POINTS) },
  );
  if (holder.dataset.around) query.set("around", holder.dataset.around);
  const response = await fetch(
    `/api/v1/series/${holder.dataset.series}?${query}`,
  );
  const series = await response.json();
  if (!response.ok) throw new Error(series.error);
  if (series.points.length === 0) {
    holder.textContent = "No result of this series has a place in the history.";
    return;
  }
  const graph = isLarge ? new Explorer(series) : new Graph(series);
  if (graph instanceof Explorer) {
    holder.replaceChildren(graph.svg, graph.tools());
  } else {
    // The caption beside it is the link for keys and for screen readers.
    const at = holder.dataset.around
      ? `?${new URLSearchParams({ at: holder.dataset.around })}`
      : "";
    holder.replaceChildren(
      make("a", {
        href: `/series/${series.id}${at}`,
        tabindex: -1,
        "aria-hidden": "true",
      }, [graph.svg]),
    );
  }
  new ResizeObserver(() => graph.draw(isLarge)).observe(holder);
}

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting && target instanceof HTMLElement) {
      watcher.unobserve(target);
      show(target).catch((error) => {
        target.textContent = `The graph cannot be loaded: ${error.message}`;
      });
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
