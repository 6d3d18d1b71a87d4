// Filter, search and links of report.html. The page reads well without them.

const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
const deep = /** @type {HTMLInputElement} */ (document.getElementById("deep"));
const shown = /** @type {HTMLOutputElement} */ (document.getElementById("shown"));
const buttons = [...document.getElementsByTagName("button")];
const rows = [...document.getElementsByTagName("details")].filter((row) => row.classList.contains("test"));

/** @type {Map<Element, string>} */
const texts = new Map();

/** @param {Element} element */
function textOf(element) {
  const text = texts.get(element) ?? element.textContent.toLowerCase();
  texts.set(element, text);
  return text;
}

function filter() {
  const kinds = buttons.filter((button) => button.ariaPressed === "true").map((button) => button.value);
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let count = 0;
  for (const row of rows) {
    const isKind = kinds.length === 0 || kinds.some((kind) => row.classList.contains(kind));
    const searched = deep.checked ? row : row.children[0];
    const matches = isKind && words.every((word) => textOf(searched).includes(word));
    row.toggleAttribute("hidden", !matches);
    count += Number(matches);
  }
  shown.value = `${count} of ${rows.length} shown`;
}

/** @param {Element} opened */
function scrollToFailingSteps(opened) {
  for (const transcript of opened.querySelectorAll(".attempt[open] .transcript")) {
    const marked = transcript.querySelector(".marked");
    if (marked instanceof HTMLElement) transcript.scrollTop = marked.offsetTop - transcript.clientHeight / 3;
  }
}

/** @param {string} hash */
function reveal(hash) {
  const row = rows.find((row) => `#${row.id}` === hash);
  if (!row) return;
  if (row.hidden) {
    search.value = "";
    for (const button of buttons) button.ariaPressed = "false";
    filter();
  }
  row.open = true;
  row.scrollIntoView();
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    filter();
  });
}
// Toggles do not bubble, so they are caught on their way down.
addEventListener("toggle", ({ target }) => {
  if (target instanceof Element && target.matches(".test[open], .test[open] > .attempt")) scrollToFailingSteps(target);
}, true);
search.addEventListener("input", filter);
deep.addEventListener("change", filter);
addEventListener("hashchange", () => reveal(location.hash));
// A second click on the same bar changes no hash.
document.getElementById("timeline")?.addEventListener("click", ({ target }) => {
  if (target instanceof HTMLAnchorElement) reveal(target.hash);
});
filter();
rows.filter((row) => row.open).forEach(scrollToFailingSteps);
reveal(location.hash);
