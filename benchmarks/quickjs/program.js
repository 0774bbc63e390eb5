// @ts-check
// Uses JSON, regular expressions, classes, closures, maps, generators and typed arrays.
"use strict";

/**
 * @typedef {object} Post
 * @property {string} kind
 * @property {{name: string, score: number}} author
 * @property {string[]} tags
 * @property {string} text
 */

class Author {
  /** @param {string} name */
  constructor(name) {
    this.name = name;
    /** @type {Post[]} */
    this.posts = [];
    /** @type {Set<number>} */
    this.mentions = new Set();
  }

  *words() {
    for (const { text, tags } of this.posts) {
      yield* tags;
      yield* text.toLowerCase().match(/[a-z]+/g) ?? [];
    }
  }

  /** @param {number} rank */
  render(rank) {
    const score = this.posts.reduce((sum, post) => sum + post.author.score, 0);
    const kinds = [...new Set(this.posts.map((post) => post.kind))].sort();
    const name = this.name.replace(/^./, (letter) => letter.toUpperCase());
    return `<li>${name.padEnd(16)} ${rank.toFixed(6)} ${
      JSON.stringify({ score, kinds })
    }</li>`;
  }
}

/**
 * PageRank, over who mentions whom.
 * @param {Author[]} authors
 * @returns {Float64Array}
 */
function ranks(authors) {
  let current = new Float64Array(authors.length).fill(1);
  for (let step = 0; step < 12; step++) {
    const next = new Float64Array(authors.length).fill(0.15);
    authors.forEach(({ mentions }, from) => {
      for (const to of mentions) {
        next[to] += (0.85 * current[from]) / mentions.size;
      }
    });
    current = next;
  }
  return current;
}

/**
 * @param {string} text
 * @returns {number}
 */
function checksum(text) {
  let sum = 0;
  for (let i = 0; i < text.length; i++) {
    sum = (Math.imul(sum, 31) + text.charCodeAt(i)) >>> 0;
  }
  return sum;
}

/**
 * @param {string} lines One post each, as JSON.
 * @returns {string}
 */
// deno-lint-ignore no-unused-vars -- The driver calls it.
function report(lines) {
  /** @type {Map<string, number>} */
  const places = new Map();
  /** @type {Author[]} */
  const authors = [];
  for (const line of lines.trimEnd().split("\n")) {
    /** @type {Post} */
    const post = JSON.parse(line);
    const { name } = post.author;
    const place = places.get(name) ?? authors.push(new Author(name)) - 1;
    places.set(name, place);
    authors[place].posts.push(post);
  }
  for (const author of authors) {
    for (const word of author.words()) {
      const place = places.get(word);
      if (place !== undefined) author.mentions.add(place);
    }
  }
  const rank = ranks(authors);
  const order = [...authors.keys()].sort((a, b) => rank[b] - rank[a] || a - b);
  const page = order.map((at) => authors[at].render(rank[at])).join("\n");
  const first = authors[order[0]].name;
  return `${authors.length} authors, led by ${first}, checksum ${
    checksum(page)
  }`;
}
