// What the chat and the form do beyond other pages.

import { $, morph, parsed, send } from "./daybook.js";
import "./completion.js";

const SUMMARY_MS = 250;
const NEAR_END = 240; // pixels; someone who has scrolled further up is reading

const chat = $("#chat");
if (chat) {
  const page = document.documentElement;
  const toEnd = () => chat.querySelector(".welcome") || scrollTo(0, page.scrollHeight);
  const text = $("#composer textarea");
  let following = true;
  chat.addEventListener("drawing", () => (following = page.scrollHeight - scrollY - innerHeight < NEAR_END));
  chat.addEventListener("drawn", () => following && toEnd());
  chat.addEventListener("sent", ({ target }) => target.closest(".composer") && toEnd());
  chat.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-idea]")) return;
    text.value = target.textContent;
    text.focus();
  });
  text.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.defaultPrevented) return;
    event.preventDefault();
    event.stopPropagation();
    text.form.requestSubmit($("button", text.form));
  });
  toEnd();
}

const form = $("#live-form");
if (form) {
  let timer;
  let asked = 0;
  const summarise = async () => {
    const turn = ++asked;
    const request = { method: "POST", body: new URLSearchParams(new FormData(form)), headers: { Accept: "application/json" } };
    const answer = await fetch("/form/summary", request).then((response) => response.json(), () => ({}));
    if (answer.html && turn === asked) morph($("#live-summary"), parsed(answer.html).body);
  };
  for (const event of ["input", "redrawn"]) {
    form.addEventListener(event, () => {
      clearTimeout(timer);
      timer = setTimeout(summarise, SUMMARY_MS);
    });
  }
  form.addEventListener("change", ({ target }) => {
    if (!target.matches("[data-redraws]")) return;
    const body = new FormData(form);
    body.set("changed", target.name);
    send(form, null, body);
  });
  $("#live-trial").addEventListener("drawn", ({ target }) => target.firstElementChild?.scrollIntoView({ block: "nearest" }));
}

// Leaving a page on which something has been written, and not saved, takes a confirmation.
let unsaved = false;
document.addEventListener("input", ({ target }) => (unsaved ||= Boolean(target.closest("[data-guards]"))));
document.addEventListener("sent", () => (unsaved = false));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
