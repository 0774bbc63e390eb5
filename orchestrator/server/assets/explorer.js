// @ts-check
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />

import { byline, clamp, commit, Graph, make } from "./graph.js";

const VIEW = ["at", "from", "to"];

/** A graph that can be zoomed. The page's address holds its range and its chosen commit. */
export class Explorer extends Graph {
  /** @param {HTMLElement} holder */
  constructor(holder) {
    super(
      holder,
      make("div", {
        class: "plot",
        tabindex: 0,
        role: "group",
        "aria-label": "Graph; the arrow keys choose a commit",
      }),
    );
    this.chosen = 0;
    /** The columns that are wanted, which a drawing may have yet to follow. */
    this.from = 0;
    this.to = 0;
    this.details = make("div", { class: "details", "aria-live": "polite" });
    holder.append(this.tools());
    this.listenToPointer();
    this.listenToKeys();
  }

  get last() {
    return this.drawing.columns.length - 1;
  }

  /** @override */
  view() {
    const query = [...new URLSearchParams(location.search)];
    return Object.fromEntries(query.filter(([name]) => VIEW.includes(name)));
  }

  /**
   * @override
   * @param {import("./graph.js").Drawing} drawing
   */
  show(drawing) {
    const { at } = this.view();
    const asked = drawing.columns.findIndex((column) => column.revision === at);
    this.from = drawing.from;
    this.to = drawing.to;
    this.chosen = clamp(asked < 0 ? this.to : asked, this.from, this.to);
    super.show(drawing);
    this.describe();
    for (const link of document.querySelectorAll("a.keeps-view")) {
      if (link instanceof HTMLAnchorElement) {
        link.href = this.withView(link.href);
      }
    }
  }

  /** @override */
  rest() {
    super.rest();
    this.point(this.chosen);
  }

  /** @param {string} address */
  withView(address) {
    const url = new URL(address);
    for (
      const [name, column] of Object.entries({
        at: this.chosen,
        from: this.from,
        to: this.to,
      })
    ) {
      url.searchParams.set(name, this.drawing.columns[column].revision);
    }
    return url.href;
  }

  /** @type {(one: number, other: number) => void} */
  frame(one, other) {
    if (this.last < 0) return;
    this.from = clamp(Math.round(Math.min(one, other)), 0, this.last);
    this.to = clamp(Math.round(Math.max(one, other)), 0, this.last);
    this.chosen = clamp(this.chosen, this.from, this.to);
    history.replaceState(null, "", this.withView(location.href));
    const isDrawn = this.from === this.drawing.from &&
      this.to === this.drawing.to;
    if (isDrawn && this.holder.ariaBusy !== "true") this.show(this.drawing);
    else this.load();
  }

  /** @param {number} factor */
  zoom(factor) {
    const span = Math.max(4, (this.to - this.from) * factor);
    const from = clamp(this.chosen - span / 2, 0, this.last - span);
    this.frame(from, from + span);
  }

  /** @param {number} column */
  choose(column) {
    this.chosen = clamp(column, 0, this.last);
    const shift = Math.min(0, this.chosen - this.from) +
      Math.max(0, this.chosen - this.to);
    this.frame(this.from + shift, this.to + shift);
  }

  describe() {
    const column = this.drawing.columns[this.chosen];
    const [spot] = this.spots(this.chosen);
    const links = [
      make("a", { href: `/runs/${spot.run}` }, [`Run ${spot.run}`]),
    ];
    if (spot.earlier_run) {
      const href =
        `/compare?baseline=${spot.earlier_run}&candidate=${spot.run}`;
      links.push(make("a", { href }, ["Compare with the commit before"]));
    }
    const name = column.url
      ? make("a", { href: column.url, rel: "noreferrer" }, [commit(column)])
      : commit(column);
    this.details.replaceChildren(
      make("p", {}, [name, ` ${column.subject ?? ""}`]),
      make("p", { class: "faint" }, [byline(column)]),
      ...this.values(this.chosen),
      make("p", { class: "row" }, links),
    );
  }

  listenToPointer() {
    /** @type {number | undefined} */
    let start;
    this.plot.onpointerdown = (event) => {
      if (event.target instanceof Element && event.target.closest("a")) return;
      start = this.columnAt(event);
      this.plot.setPointerCapture(event.pointerId);
    };
    this.holder.addEventListener("pointermove", (event) => {
      if (start === undefined) return;
      const end = this.columnAt(event);
      this.cursor.append(this.band(Math.min(start, end), Math.max(start, end)));
    });
    this.plot.onpointerup = (event) => {
      if (start === undefined) return;
      const end = this.columnAt(event);
      const isDrag = Math.abs(this.x(end) - this.x(start)) > 12 &&
        Math.abs(end - start) > 1;
      if (isDrag) this.frame(start, end);
      else this.choose(end);
      start = undefined;
    };
    this.plot.onpointercancel = () => start = undefined;
  }

  listenToKeys() {
    this.plot.onkeydown = (event) => {
      const step = event.shiftKey ? 10 : 1;
      /** @type {Record<string, () => void>} */
      const keys = {
        ArrowLeft: () => this.choose(this.chosen - step),
        ArrowRight: () => this.choose(this.chosen + step),
        Home: () => this.choose(0),
        End: () => this.choose(this.last),
        "+": () => this.zoom(0.5),
        "=": () => this.zoom(0.5),
        "-": () => this.zoom(2),
        "0": () => this.frame(0, this.last),
      };
      if (
        !(event.key in keys) || event.ctrlKey || event.metaKey || event.altKey
      ) return;
      event.preventDefault();
      keys[event.key]();
    };
  }

  tools() {
    const actions = Object.entries({
      "Zoom in": () => this.zoom(0.5),
      "Zoom out": () => this.zoom(2),
      "All": () => this.frame(0, this.last),
    });
    const buttons = actions.map(([label, action]) => {
      const button = make("button", {}, [label]);
      button.onclick = action;
      return button;
    });
    return make("div", { class: "row tools" }, [
      this.details,
      make("div", { class: "row" }, buttons),
    ]);
  }
}
