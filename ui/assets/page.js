// The server draws everything. This script applies its patches, tells it where the reader goes,
// and makes a lost connection obvious.
"use strict";

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const root = document.documentElement;

// The server speaks at least every 2 seconds.
const maxSilence = 8000;
const retryDelay = 400;

let socket;
let drawn; // the address that the page shows
const address = () => location.pathname + location.search;

function connect() {
  const url = new URL("/ws?" + new URLSearchParams({ view: address() }), location.href.replace(/^http/, "ws"));
  const opened = (socket = new WebSocket(url));
  let pieces = [];
  let undrawn = false;
  let answered;
  let silence = setTimeout(lose, maxSilence);
  // Drawing waits behind the messages that have already come. A timer would stall in a hidden tab.
  const later = new MessageChannel();
  later.port2.onmessage = () => {
    if (!undrawn || answered !== address() || opened.readyState !== WebSocket.OPEN) return;
    undrawn = false;
    show(pieces.join(""));
    setConnected(true);
  };
  opened.onopen = () => url.searchParams.get("view") === address() || opened.send(address());
  opened.onmessage = (event) => {
    clearTimeout(silence);
    silence = setTimeout(lose, maxSilence);
    const { view, steps } = JSON.parse(event.data);
    if (steps) pieces = steps.flatMap(({ html, from = 0, count }) => html ?? pieces.slice(from, from + count));
    undrawn ||= Boolean(steps) || view !== answered;
    answered = view;
    if (view === address()) later.port1.postMessage(null);
  };
  // Leaving the page closes the socket too, so one that worked gets a second try before the alarm.
  opened.onclose = () => (pieces.length > 0 ? retry() : lose());

  function lose() {
    setConnected(false);
    retry();
  }

  function retry() {
    clearTimeout(silence);
    opened.onclose = opened.onmessage = null;
    opened.close();
    later.port1.close();
    setTimeout(connect, retryDelay);
  }
}

function show(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const readingEarlier = $$("[data-follow]").filter(
    (pane) => pane.scrollHeight - pane.scrollTop - pane.clientHeight > 8 || (!getSelection().isCollapsed && pane.contains(getSelection().anchorNode)),
  );
  morph($("#live"), template.content.firstChild);
  followLogs(readingEarlier);
  // A menu keeps the reader's last choice whatever its markup says, as after Back.
  for (const menu of $$("select")) menu.selectedIndex = Math.max([...menu.options].findIndex((option) => option.defaultSelected), 0);
  showLinks();
  drawn = address();
  openOnlyMatch();
}

function followLogs(except = []) {
  for (const pane of $$("[data-follow]")) {
    if (!except.includes(pane)) pane.scrollTop = pane.scrollHeight;
  }
}

function setConnected(connected) {
  root.dataset.connected = connected;
  $("#lost").hidden = connected;
  showInTab(connected ? $("#live").dataset : { title: "disconnected · kdev", mark: "unavailable" });
}

// The icon is drawn here, since it matters most when the server cannot send one.
function showInTab({ title, mark }) {
  const colour = { fresh: "#1a7f4b", failed: "#d1242f", compiling: "#2563eb", stale: "#b45309" }[mark] ?? "#6b7280";
  const icon = "data:image/svg+xml," + encodeURIComponent(
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="-2 -2 20 20" fill="none" stroke="#fff" stroke-width="1.7" stroke-linecap="round" stroke-linejoin="round">` +
    `<rect x="-2" y="-2" width="20" height="20" rx="5" fill="${colour}" stroke="none"/>${$("#i-" + mark).innerHTML}</svg>`);
  if (document.title !== title) document.title = title;
  if ($("link[rel=icon]").href !== icon) $("link[rel=icon]").href = icon;
}

// go changes the choices of the present view without loading a page.
function go(url, replace) {
  history[replace ? "replaceState" : "pushState"](null, "", url);
  moved();
}

function moved() {
  for (const field of $$("input[data-param]")) {
    const query = new URLSearchParams(location.search);
    const text = query.get(field.dataset.param) ?? (field.name && (query.get(field.name) ?? query.get("kernel"))) ?? "";
    if (field.value !== text) field.value = text;
  }
  if (socket.readyState === WebSocket.OPEN) socket.send(address());
}

let toastTimer;
function toast(text) {
  $("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), 3000);
}

async function post(route) {
  const response = await fetch(route, { method: "POST" });
  if (!response.ok) throw new Error((await response.json()).error);
}

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = localStorage.theme = dark ? "light" : "dark";
}

function onClick(event) {
  const button = event.target.closest("button");
  const row = getSelection().isCollapsed ? event.target.closest("[data-click]") : null;
  const link = event.target.closest("a") ?? row?.querySelector("a");
  const failed = (error) => toast(`That did not work: ${error.message}`);
  if (button?.id === "theme") {
    switchTheme();
  } else if (button?.dataset.post) {
    // The first click of a double click may have put another button in this one's place.
    const { post: route, confirm: question, done } = button.dataset;
    if (event.detail < 2 && (!question || confirm(question))) post(route).then(() => done && toast(done), failed);
  } else if (button?.dataset.copy) {
    navigator.clipboard.writeText(button.dataset.copy).then(() => toast("Copied"), failed);
  } else if (event.target.closest("[data-links]")) {
    revealCounterpart(event.target.closest("[data-links]"));
  } else if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    const url = new URL(link.getAttribute("href"), location);
    const sameSubject = ["file", "kernel"].every((key) => url.searchParams.get(key) === new URLSearchParams(location.search).get(key));
    if (url.origin === location.origin && url.pathname === location.pathname && sameSubject && !url.hash) {
      event.preventDefault();
      go(url);
    }
  }
}

// pointedAt is the source line whose links are lit: for an instruction, the line that gave it.
let pointedAt;
const linksOf = (key) => $$(`[data-links~="${key}"]`);

function showLinks() {
  for (const line of $$(".lit")) line.classList.remove("lit");
  if (pointedAt) for (const line of linksOf(pointedAt)) line.classList.add("lit");
}

function point(line) {
  const key = line?.dataset.links.split(" ")[0];
  if (key === pointedAt) return;
  pointedAt = key;
  showLinks();
}

function revealCounterpart(line) {
  point(line);
  const other = linksOf(pointedAt).find((each) => each.closest(".side") !== line.closest(".side"));
  if (!other) return;
  other.closest("details")?.setAttribute("open", "");
  const side = other.closest(".side");
  side.scrollTop += other.getBoundingClientRect().top - line.getBoundingClientRect().top;
}

// entered is the address at which Enter was pressed in the filter. Its rows may be still to come.
let entered;

function openOnlyMatch() {
  if (entered !== drawn) return;
  entered = undefined;
  const links = $$("[data-step] > a");
  if (links.length === 1) links[0].click();
}

function onInput({ target }) {
  if (!target.dataset.param) return;
  const url = new URL("alone" in target.dataset ? location.pathname : address(), location);
  url.searchParams.set(target.dataset.param, target.value);
  if (!target.value) url.searchParams.delete(target.dataset.param);
  go(url, true);
}

function onKey(event) {
  const typing = event.target.matches("input, select");
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (typing && event.target.id === "filter" && event.key === "ArrowDown") step(1);
  else if (typing && event.target.id === "filter" && event.key === "Enter" && !event.target.form) {
    entered = address();
    openOnlyMatch();
  } else if (typing) return;
  else if (event.key === "/" && $("#filter")) $("#filter").select();
  else if (event.key === "j" || event.key === "k") step(event.key === "j" ? 1 : -1);
  else if (/^[1-9]$/.test(event.key)) $$(".top nav a")[event.key - 1]?.click();
  else return;
  event.preventDefault();
}

function step(by) {
  const links = $$("[data-step] > a, [data-click] > a");
  links[Math.max(links.indexOf(document.activeElement) + by, 0)]?.focus();
}

if (localStorage.theme) root.dataset.theme = localStorage.theme;

addEventListener("DOMContentLoaded", () => {
  // The cookie has taken over, so the token need not stay in the history or on a shared screen.
  const url = new URL(location);
  if (url.searchParams.has("token")) {
    url.searchParams.delete("token");
    history.replaceState(null, "", url);
  }
  showInTab($("#live").dataset);
  followLogs();
  $(".asked")?.scrollIntoView({ block: "center" });
  connect();
  addEventListener("popstate", moved);
  addEventListener("click", onClick);
  addEventListener("input", onInput);
  addEventListener("mouseover", (event) => point(event.target.closest("[data-links]")));
  addEventListener("keydown", onKey);
});
