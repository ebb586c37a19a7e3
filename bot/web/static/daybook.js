// What every page does. The server draws all HTML; this sends forms, and puts what comes back in place.

export const $ = (selector, within = document) => within.querySelector(selector);
export const parsed = (html) => new DOMParser().parseFromString(html, "text/html");
const NOTICE_MS = 6000;
const OFFLINE = "Daybook cannot be reached. What you entered is still here: try again.";

function notify(text, bad = false) {
  const notice = Object.assign(document.createElement("p"), { textContent: text, className: bad ? "bad" : "" });
  notice.onclick = () => notice.remove();
  $("#notices").replaceChildren(notice);
  setTimeout(() => notice.remove(), NOTICE_MS + text.length * 40);
}

function showDialog(nodes) {
  $("#dialog-content").replaceChildren(...nodes);
  if (!$("#dialog").open) $("#dialog").showModal();
}

function confirmed(question, label) {
  const dialog = $("#question");
  $("#question-text").textContent = question;
  $("[value=yes]", dialog).textContent = label || "Yes";
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => (dialog.onclose = () => answer(dialog.returnValue === "yes")));
}

// Make `old`'s children like `fresh`'s, touching only what differs, so that focus, scrolling and typing survive.
export function morph(old, fresh) {
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((node) => node.id));
  for (const node of [...old.children]) if (node.id && !ids.has(node.id)) node.remove();
  wanted.forEach((node, at) => {
    const here = old.childNodes[at];
    if (!here || here.nodeName !== node.nodeName || here.id !== node.id) {
      if (here && !here.id) here.replaceWith(node);
      else old.insertBefore(node, here ?? null);
    } else if (node.nodeType !== Node.ELEMENT_NODE) {
      if (here.nodeValue !== node.nodeValue) here.nodeValue = node.nodeValue;
    } else if (!here.isEqualNode(node) && !here.matches("[data-sorted]")) {
      for (const { name } of [...here.attributes]) {
        if (!node.hasAttribute(name) && name !== "open") here.removeAttribute(name);
      }
      for (const { name, value } of node.attributes) here.setAttribute(name, value);
      morph(here, node);
    }
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

async function refresh() {
  const response = await fetch(location.href);
  if (response.redirected) return location.assign(response.url);
  morph($("main"), $("main", parsed(await response.text())));
  changed();
}

function changed() {
  document.querySelectorAll("[data-more]").forEach((link) => nearEnd.observe(link));
  if (document.activeElement === document.body) $("main").focus({ preventScroll: true });
  listen();
}

// Forms

function showFault(form, { error, field }) {
  const input = (field && $(`.field [name="${CSS.escape(field)}"]`, form)) || $("[data-faults]", form);
  if (!input) return notify(error, true);
  const fault = Object.assign(document.createElement("p"), { textContent: error, className: "fault", role: "alert" });
  input.closest(".field").append(fault);
  input.ariaInvalid = "true";
  input.focus();
}

export async function send(form, button, body = new FormData(form, button)) {
  form.querySelectorAll(".fault[role=alert]").forEach((fault) => fault.remove());
  form.querySelectorAll("[aria-invalid]").forEach((input) => (input.ariaInvalid = null));
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const encoded = form.enctype === "multipart/form-data" ? body : new URLSearchParams(body);
  const size = [...body.values()].reduce((sum, value) => sum + (value.size ?? 0), 0);
  if (size > form.dataset.maxBytes) {
    return showFault(form, { error: `That is more than the ${form.dataset.maxBytes >> 20} MB that can be sent at once.` });
  }
  let answer;
  form.dataset.busy = "";
  button?.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(address, { method: "POST", body: encoded, headers: { Accept: "application/json" } });
    answer = await response.json();
  } catch {
    answer = { error: OFFLINE };
  } finally {
    delete form.dataset.busy;
    button?.removeAttribute("aria-busy");
  }
  if (answer.error) form.querySelectorAll("[data-submits][type=file]").forEach((input) => (input.value = ""));
  if (answer.error) return showFault(form, answer);
  if (answer.html !== undefined) {
    const target = document.getElementById(answer.into);
    const unfolded = [...target.querySelectorAll("details[open][id]")].map(({ id }) => id);
    target.replaceChildren(...parsed(answer.html).body.childNodes);
    for (const id of unfolded) document.getElementById(id)?.setAttribute("open", "");
    $("[autofocus]", target)?.focus();
    return target.dispatchEvent(new Event("redrawn", { bubbles: true }));
  }
  form.dispatchEvent(new Event("sent", { bubbles: true }));
  if (answer.to) {
    if (answer.notice) sessionStorage.setItem("notice", answer.notice);
    return location.assign(answer.to);
  }
  if (!("keeps" in form.dataset)) form.reset();
  if (answer.card) showDialog(parsed(answer.card).body.childNodes);
  else $("#dialog").close();
  if (answer.notice) notify(answer.notice);
  if (!form.closest("[data-follows]")) await refresh();
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter: button } = event;
  if (form.getAttribute("method") !== "post" || "plain" in form.dataset) return;
  event.preventDefault();
  if ("busy" in form.dataset) return;
  const question = button?.dataset.confirm ?? form.dataset.confirm;
  if (!question || (await confirmed(question, button?.textContent))) await send(form, button);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submits]")) target.form.requestSubmit();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.matches("textarea")) {
    event.target.form.requestSubmit($("button.primary", event.target.form));
  }
});

// What is live. A browser allows a site only six connections, so a hidden tab gives its own up.

const streams = new Map();

function listen() {
  for (const [region, stream] of streams) {
    if (document.hidden || !region.isConnected || !region.dataset.live || stream.readyState === EventSource.CLOSED) {
      stream.close();
      streams.delete(region);
    }
  }
  for (const region of document.hidden ? [] : document.querySelectorAll("[data-live]")) {
    if (streams.has(region)) continue;
    const stream = new EventSource(region.dataset.live);
    stream.onmessage = ({ data }) => {
      const { into, html } = JSON.parse(data);
      region.dispatchEvent(new Event("drawing"));
      morph(document.getElementById(into), parsed(html).body);
      region.dispatchEvent(new Event("drawn"));
      delete region.dataset.offline;
    };
    stream.onerror = () => {
      region.dataset.offline = "";
      if (stream.readyState === EventSource.CLOSED) setTimeout(listen, NOTICE_MS);
    };
    stream.addEventListener("refused", ({ data }) => {
      delete region.dataset.live;
      listen();
      notify(JSON.parse(data), true);
    });
    streams.set(region, stream);
  }
}

document.addEventListener("visibilitychange", listen);

// Links that open in place, and tables

document.addEventListener("click", async (event) => {
  const { target } = event;
  const link = event.ctrlKey || event.metaKey ? null : target.closest("a[data-dialog], a[data-copy]");
  if (target === $("#dialog") && event.detail && !inside(target, event)) target.close();
  else if (target.matches("table.sortable th button")) sort(target.parentElement);
  else if (link?.matches("[data-dialog]")) {
    event.preventDefault();
    const page = await fetch(link.href).then((response) => response.text(), () => notify(OFFLINE, true));
    if (page) showDialog([$("[data-in-dialog], .empty, main", $("main", parsed(page))) ?? $("main", parsed(page))]);
  } else if (link && navigator.clipboard) {
    event.preventDefault();
    navigator.clipboard.writeText(link.href).then(() => notify("The link is copied."), () => location.assign(link.href));
  }
});

function inside(element, { clientX: x, clientY: y }) {
  const box = element.getBoundingClientRect();
  return x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
}

function sort(heading) {
  const table = heading.closest("table");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = (one, other) => {
    const [a, b] = [one, other].map((row) => row.cells[heading.cellIndex]);
    const nulls = a.matches(".null") - b.matches(".null");
    const difference = Number(a.textContent) - Number(b.textContent);
    return nulls || sign * (difference || collator.compare(a.textContent, b.textContent));
  };
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  table.dataset.sorted = "";
  table.tBodies[0].replaceChildren(...[...table.tBodies[0].rows].sort(compare));
}

// A list that goes on as it is scrolled: its last link leads to the next page of it.

const nearEnd = new IntersectionObserver(async (seen) => {
  for (const { target: link } of seen.filter((one) => one.isIntersecting)) {
    nearEnd.unobserve(link);
    const list = link.parentElement;
    const more = parsed(await (await fetch(link.href)).text()).getElementById(list.id);
    if (!more) return;
    link.replaceWith(...[...more.children].filter((one) => !(one.id && document.getElementById(one.id))));
    list.querySelectorAll("[data-more]").forEach((next) => nearEnd.observe(next));
  }
}, { rootMargin: "600px" });

// Files dropped anywhere on a page go to its file input.

document.addEventListener("dragover", (event) => {
  if (!$("[data-drop]") || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  if (!$("[data-drop]") || !event.dataTransfer.files.length) return;
  event.preventDefault();
  $("[data-drop]").files = event.dataTransfer.files;
  $("[data-drop]").dispatchEvent(new Event("change", { bubbles: true }));
});

if (location.hash === "#now") {
  history.replaceState(null, "", location.pathname);
  $("#enter")?.submit();
}
if (sessionStorage.notice && $("#notices")) notify(sessionStorage.notice);
sessionStorage.removeItem("notice");
document.querySelectorAll("[data-more]").forEach((link) => nearEnd.observe(link));
listen();
