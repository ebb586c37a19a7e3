// Completing an input from a menu, "@" and "#" in a text, and the chips that hold what was picked.

import { $ } from "./daybook.js";

const WAIT_MS = 100;
const MENTION = /(?<=^|\s)([@#])([^\s@#]*)$/;
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

let open = null; // the input, its list, its choices and the one that is marked
let timer;
let asked = 0;

function close() {
  clearTimeout(timer);
  asked += 1;
  open?.list.remove();
  open?.input.removeAttribute("aria-activedescendant");
  open?.input.removeAttribute("aria-controls");
  open = null;
}

const mentionIn = (text) => MENTION.exec(text.value.slice(0, text.selectionStart));

function suggest(input) {
  const mention = input.matches("[data-mentions]") && mentionIn(input);
  const [source, q] = mention ? mention.slice(1) : [input.dataset.options, input.value];
  close();
  if (!source) return;
  const turn = asked;
  timer = setTimeout(async () => {
    const response = await fetch(`/options?${new URLSearchParams({ source, q })}`).catch(() => null);
    const choices = response?.ok ? await response.json() : [];
    if (turn !== asked || !choices.length) return;
    const list = element("ul", { id: "suggestions", className: "suggestions", role: "listbox", ariaLabel: "Suggestions" });
    list.append(...choices.map(({ label }, at) => element("li", { id: `suggestion-${at}`, role: "option", textContent: label })));
    list.onmousedown = (event) => {
      event.preventDefault();
      if (event.target !== list) pick(choices[[...list.children].indexOf(event.target)]);
    };
    input.closest(".field").append(list);
    input.setAttribute("aria-controls", list.id);
    open = { input, list, choices, marked: -1 };
    if (mention || q) mark(0);
  }, WAIT_MS);
}

function mark(at) {
  open.marked = (at + open.choices.length) % open.choices.length;
  [...open.list.children].forEach((item, index) => (item.ariaSelected = String(index === open.marked)));
  open.list.children[open.marked].scrollIntoView({ block: "nearest" });
  open.input.setAttribute("aria-activedescendant", `suggestion-${open.marked}`);
}

function addChip(input, text, value) {
  const chip = element("span", { className: "chip", textContent: text });
  chip.append(
    element("input", { type: "hidden", name: input.name, value }),
    element("button", { type: "button", textContent: "×", ariaLabel: `Remove ${text}` }),
  );
  if (![...input.parentElement.querySelectorAll(".chip input")].some((other) => other.value === value)) input.before(chip);
}

function pick({ text, value, field }) {
  const { input } = open;
  if (input.matches("[data-mentions]")) {
    const [typed, sign] = mentionIn(input);
    const written = `${sign}${text.replace(/^#/, "")} `;
    input.setRangeText(written, input.selectionStart - typed.length, input.selectionStart, "end");
    const sources = input.dataset.mentions && document.getElementById(`f-${input.dataset.mentions}${field}`);
    if (sources) addChip(sources, text, JSON.stringify(value));
  } else if (input.closest(".chips")) {
    addChip(input, text, JSON.stringify(value));
    input.value = "";
  } else {
    input.value = text;
  }
  changed(input);
}

function changed(input) {
  input.dispatchEvent(new Event("input", { bubbles: true }));
  close();
}

const completes = (target) => target.matches("[data-options], [data-mentions]");
document.addEventListener("input", ({ target }) => completes(target) && suggest(target));
document.addEventListener("focusout", close);
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-options]")) suggest(target);
  if (!target.matches(".chip button")) return;
  const input = $(":scope > input", target.closest(".chips"));
  target.parentElement.remove();
  input.focus();
  changed(input);
});

// It listens first, so that Enter picks a suggestion and does not send the form.
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const inChips = target.matches(".chips > input");
  if (event.isComposing) return;
  if (open && (key === "ArrowDown" || key === "ArrowUp")) mark(open.marked + (key === "ArrowDown" ? 1 : -1));
  else if (open?.marked >= 0 && key === "Enter") pick(open.choices[open.marked]);
  else if (open && key === "Escape") close();
  else if (key === "ArrowDown" && target.matches("[data-options]")) suggest(target);
  else if (inChips && key === "Enter") {
    if (target.value.trim()) addChip(target, target.value.trim(), JSON.stringify(target.value.trim()));
    target.value = "";
    changed(target);
  } else if (inChips && key === "Backspace" && !target.value && target.previousElementSibling) {
    target.previousElementSibling.remove();
    changed(target);
  } else return;
  event.preventDefault();
}, { capture: true });
