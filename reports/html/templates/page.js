const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const search = document.querySelector(".finder input");
const filters = all(".finder button[data-verdict]");
const contracts = all("details.contract[data-verdict]");
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";
const normalised = (text) => text.toLowerCase().replaceAll("_", " ");
const texts = new Map(
  contracts.map((contract) => [
    contract,
    normalised(all(":scope > summary, .permalink, .reason, .problem", contract).map((part) => part.textContent).join(" ")),
  ]),
);

function applyFilters() {
  const words = normalised(search.value).split(/\s+/).filter(Boolean);
  const verdicts = filters.filter(isPressed).map((button) => button.dataset.verdict);
  const isFiltered = words.length + verdicts.length > 0;
  for (const contract of contracts) {
    const hasVerdict = !verdicts.length || verdicts.includes(contract.dataset.verdict);
    contract.hidden = !(hasVerdict && words.every((word) => texts.get(contract).includes(word)));
  }
  for (const line of all("[data-contract]")) {
    line.hidden = isFiltered && (document.getElementById(line.dataset.contract)?.hidden ?? true);
  }
  for (const group of all(".group")) {
    group.hidden = isFiltered && !group.querySelector("[data-verdict]:not([hidden]), [data-contract]:not([hidden])");
  }
  for (const examples of all("details.examples")) examples.open = isFiltered;
  document.body.classList.toggle("filtered", isFiltered);
  const count = contracts.filter((contract) => !contract.hidden).length;
  const status = count ? `${count} of ${contracts.length} shown` : "No contract matches";
  document.querySelector(".finder output").textContent = isFiltered ? status : "";
  document.querySelector(".finder .clear").hidden = !isFiltered;
}

function clearFilters() {
  search.value = "";
  for (const button of filters) button.setAttribute("aria-pressed", "false");
  applyFilters();
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  if (search && target.closest("[hidden]")) clearFilters();
  for (let fold = target.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  target.scrollIntoView();
  target.querySelector(":scope > summary")?.focus({ preventScroll: true });
}

async function copy(button) {
  const command = button.parentElement.querySelector("code");
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected"; // The browser keeps its clipboard from this page, so the reader copies it.
  }
  setTimeout(() => (button.textContent = "Copy"), 3000);
}

if (search) {
  search.hidden = false;
  search.addEventListener("input", applyFilters);
  for (const button of filters) {
    button.disabled = false;
    button.addEventListener("click", () => {
      button.setAttribute("aria-pressed", String(!isPressed(button)));
      applyFilters();
    });
  }
  document.querySelector(".finder .clear").addEventListener("click", () => {
    clearFilters();
    search.focus();
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && document.body.classList.contains("filtered")) {
      clearFilters();
    } else if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      search.focus();
      search.select();
    }
  });
}
for (const button of all(".command button")) {
  button.hidden = false;
  button.addEventListener("click", () => copy(button));
}
// A link to where the page already is changes no hash, and yet its contract may have been closed since.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link?.hash !== location.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  reveal(link.hash);
});
for (const type of ["load", "hashchange"]) addEventListener(type, () => reveal(location.hash));
