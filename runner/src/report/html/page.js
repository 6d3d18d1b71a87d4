// Filter, search and links of report.html and history.html. The pages read well without them.
//
// The address holds the filter and names the open test, and the history entry holds what else is
// open. So a link, a reload and the back button all bring the same view back.

const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const deep = /** @type {HTMLInputElement} */ (document.getElementById("deep"));
const shown = /** @type {HTMLOutputElement} */ (document.getElementById("shown"));
const bar = /** @type {HTMLElement} */ (document.getElementById("filters"));
const notFound = /** @type {HTMLElement} */ (document.getElementById("not-found"));
const buttons = [...bar.getElementsByTagName("button")];
const sections = [...document.getElementsByTagName("details")].filter((section) => section.id);
const rows = sections.filter((section) => section.classList.contains("test"));

/** Further rows get their marks when they are opened. */
const MAX_MARKED_ROWS = 100;
const MAX_MARKS_IN_ROW = 500;
const SNIPPET_CONTEXT = 50;

// ---- Search

/** @type {Map<Element, string>} */
const texts = new Map();
/** @type {Set<Element>} */
const markedRows = new Set();

/**
 * The text that is searched, which leaves out the page's own controls.
 * @param {Element} element
 */
function textNodes(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT, (node) => {
    if (!(node instanceof Element)) return NodeFilter.FILTER_ACCEPT;
    return node.matches(".tools, .snippet") ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_SKIP;
  });
  const nodes = [];
  while (walker.nextNode()) nodes.push(/** @type {Text} */ (walker.currentNode));
  return nodes;
}

/** @param {Element} element */
function textOf(element) {
  const text = texts.get(element) ?? textNodes(element).map((node) => node.data).join("");
  texts.set(element, text);
  return text;
}

/** What is typed, as a phrase and as single words. A phrase may go on in a transcript's next line. */
function query() {
  const words = search.value.split(/\s+/).filter(Boolean).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (words.length === 0) return null;
  return {
    phrase: new RegExp(words.join("\\s+(?:[|>] \\s*)?"), "gi"),
    words: words.map((word) => new RegExp(word, "gi")),
  };
}

/**
 * The patterns that the row matches: the phrase, or else every word in its name, tags and device.
 * @param {Element} row
 * @param {{phrase: RegExp, words: RegExp[]}} wanted
 */
function matchesIn(row, { phrase, words }) {
  if (textOf(deep.checked ? row : row.children[0]).search(phrase) >= 0) return [phrase];
  const names = [...row.children[0].querySelectorAll("b, i, small")].map(textOf).join(" ");
  return words.every((word) => names.search(word) >= 0) ? words : [];
}

/**
 * @param {Element} element
 * @param {RegExp} pattern
 */
function markAll(element, pattern) {
  const nodes = textNodes(element);
  const text = nodes.map((node) => node.data).join("");
  const matches = [...text.matchAll(pattern)].slice(0, MAX_MARKS_IN_ROW);
  let end = text.length;
  // From the end, so that splitting a node moves nothing that is still to be marked.
  for (const node of nodes.reverse()) {
    const start = end - node.length;
    for (const match of matches.filter((it) => it.index < end && it.index + it[0].length > start).reverse()) {
      const range = new Range();
      range.setStart(node, Math.max(match.index - start, 0));
      range.setEnd(node, Math.min(match.index + match[0].length - start, node.length));
      range.surroundContents(Object.assign(document.createElement("mark"), { className: "found" }));
    }
    end = start;
  }
}

/**
 * Shows in a closed row where its details hold the phrase.
 * @param {Element} row
 * @param {RegExp} phrase
 */
function addSnippet(row, phrase) {
  const text = textOf(row);
  const [match] = text.matchAll(phrase);
  const end = match.index + match[0].length;
  const before = text.slice(Math.max(match.index - SNIPPET_CONTEXT, 0), match.index).split("\n").pop() ?? "";
  const after = text.slice(end, end + SNIPPET_CONTEXT).split("\n")[0];
  const mark = Object.assign(document.createElement("mark"), { className: "found", textContent: match[0] });
  const snippet = Object.assign(document.createElement("span"), { className: "snippet" });
  snippet.append(before, mark, after);
  row.children[0].append(snippet);
}

/** @param {Element} row */
function markRow(row) {
  const wanted = query();
  if (!wanted || markedRows.has(row)) return;
  markedRows.add(row);
  const summary = row.children[0];
  for (const pattern of matchesIn(row, wanted)) {
    const isInDetails = deep.checked && pattern === wanted.phrase;
    markAll(isInDetails ? row : summary, pattern);
    if (isInDetails && !summary.querySelector(".found")) addSnippet(row, pattern);
  }
}

function removeMarks() {
  for (const row of markedRows) {
    row.querySelector(".snippet")?.remove();
    for (const mark of row.querySelectorAll(".found")) mark.replaceWith(...mark.childNodes);
    row.normalize();
  }
  markedRows.clear();
}

function pressedKinds() {
  return buttons.filter((button) => button.ariaPressed === "true").map((button) => button.value);
}

function filter() {
  removeMarks();
  const [kinds, wanted] = [pressedKinds(), query()];
  let count = 0;
  for (const row of rows) {
    const isKind = kinds.length === 0 || (row.dataset.kinds ?? "").split(" ").some((kind) => kinds.includes(kind));
    const matches = isKind && (!wanted || matchesIn(row, wanted).length > 0);
    row.toggleAttribute("hidden", !matches);
    count += Number(matches);
    if (matches && (row.open || count <= MAX_MARKED_ROWS)) markRow(row);
    if (matches && row.open) scrollTranscripts(row);
  }
  shown.value = `${count} of ${rows.length} shown`;
  document.getElementById("unsearched")?.toggleAttribute("hidden", !wanted || !deep.checked);
}

/**
 * Scrolls each transcript to what the search found, or else to the failing step.
 * @param {Element} opened
 */
function scrollTranscripts(opened) {
  for (const transcript of opened.querySelectorAll(".attempt[open] .transcript")) {
    const line = transcript.querySelector(".found") ?? transcript.querySelector(".marked");
    if (line instanceof HTMLElement) transcript.scrollTop = line.offsetTop - transcript.clientHeight / 3;
  }
}

/** @param {Element | null} element */
function openAround(element) {
  for (let parent = element; parent; parent = parent.parentElement) {
    if (parent instanceof HTMLDetailsElement) parent.open = true;
  }
}

// ---- The address

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/**
 * The test or the attempt that a fragment names. A scenario's name stands for its first test.
 * @param {string} hash
 * @returns {HTMLDetailsElement | undefined}
 */
function named(hash) {
  const id = decoded(hash.slice(1));
  const exact = sections.find((section) => decoded(section.id) === id || section.dataset.formerId === id);
  if (exact || !id.startsWith("test-")) return exact;
  if (/~\d+$/.test(id)) return named(hash.replace(/(~|%7E)\d+$/i, ""));
  const scenario = id.replace(/\.exp$/, "");
  return rows.find((row) => decoded(row.id).split(/[[@]/)[0] === scenario);
}

/**
 * Writes the view into the address and the history entry.
 * @param {string} hash
 */
function save(hash = location.hash) {
  const parameters = new URLSearchParams();
  if (pressedKinds().length > 0) parameters.set("show", pressedKinds().join(" "));
  if (search.value) parameters.set("q", search.value);
  if (!deep.checked) parameters.set("details", "no");
  const address = new URL(location.href);
  address.search = parameters.toString();
  address.hash = hash && named(hash)?.closest("[hidden]") ? "" : hash;
  const open = sections.filter((section) => section.open).map((section) => section.id);
  history.replaceState({ open }, "", address);
}

/** Shows the view that the address and the history entry describe. */
function restore() {
  const parameters = new URLSearchParams(location.search);
  const kinds = (parameters.get("show") ?? "").split(" ");
  for (const button of buttons) button.ariaPressed = String(kinds.includes(button.value));
  search.value = parameters.get("q") ?? "";
  deep.checked = parameters.get("details") !== "no";
  if (history.state?.open) {
    const open = new Set(history.state.open);
    for (const section of sections) section.open = open.has(section.id);
  }
  filter();
  reveal();
}

/** Opens and focuses what the address names. */
function reveal() {
  const section = named(location.hash);
  notFound.hidden = Boolean(section) || !location.hash.startsWith("#test-");
  if (!section) {
    notFound.textContent = `This page has no test called ${decoded(location.hash.slice("#test-".length))}.`;
    if (!notFound.hidden) notFound.scrollIntoView();
    return;
  }
  if (section.closest("[hidden]")) {
    search.value = "";
    for (const button of buttons) button.ariaPressed = "false";
    filter();
  }
  if (section.matches(".attempt") && !history.state?.open) {
    for (const other of section.parentElement?.querySelectorAll(".attempt") ?? []) other.removeAttribute("open");
  }
  openAround(section);
  save();
  const show = () => {
    section.querySelector("summary")?.focus({ preventScroll: true });
    section.scrollIntoView();
  };
  show();
  // Rows that have come into sight take their real size in the next frame.
  requestAnimationFrame(() => requestAnimationFrame(show));
}

/**
 * @param {Element} button
 * @param {Element} row
 */
async function copyLink(button, row) {
  save(`#${row.id}`);
  const address = new URL(location.href);
  address.search = "";
  try {
    await navigator.clipboard.writeText(address.href);
    button.textContent = "Copied";
  } catch {
    // A page that is served over plain HTTP has no clipboard.
    const field = Object.assign(document.createElement("input"), { value: address.href, readOnly: true });
    field.ariaLabel = "Link to this test";
    button.replaceWith(field);
    field.focus();
    field.select();
  }
}

// ---- Events

function onFilterChange() {
  filter();
  save();
}

/** @param {MouseEvent} event */
function onClick(event) {
  if (!(event.target instanceof Element) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const [link, button, summary] = ["a", ".copy", ".test > summary"].map((selector) => {
    return /** @type {Element} */ (event.target).closest(selector);
  });
  const row = /** @type {HTMLDetailsElement | null} */ (event.target.closest(".test"));
  const href = link?.getAttribute("href");
  if (href?.startsWith("#")) {
    // The browser would do nothing for a second click on the same link.
    event.preventDefault();
    history.pushState(null, "", href);
    reveal();
  } else if (row && link) {
    save(`#${row.id}`);
  } else if (row && button) {
    copyLink(button, row);
  } else if (row && summary && !row.open) {
    markRow(row);
    openAround(row.querySelector(".attempt .found")?.closest(".attempt, .failure") ?? null);
    // That may have opened the row too, and the click is yet to toggle it.
    row.open = false;
    save(`#${row.id}`);
  } else if (row && summary && row.contains(named(location.hash) ?? null)) {
    save("");
  }
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    onFilterChange();
  });
}
search.addEventListener("input", onFilterChange);
deep.addEventListener("change", onFilterChange);
addEventListener("click", onClick);
addEventListener("popstate", restore);
// Toggles do not bubble, so they are caught on their way down.
addEventListener("toggle", ({ target }) => {
  if (!(target instanceof HTMLDetailsElement) || !target.id) return;
  if (target.open) scrollTranscripts(target);
  save();
}, true);

// A link must not lead to a place under the bar, whose height depends on how its buttons wrap.
function leaveRoomForBar() {
  document.documentElement.style.setProperty("--bar-height", `${bar.offsetHeight}px`);
}
new ResizeObserver(leaveRoomForBar).observe(bar);
leaveRoomForBar();
if (location.hash) history.scrollRestoration = "manual";
restore();
