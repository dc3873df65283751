// Keeps a page current. The server draws everything; this fetches the page again and patches what differs.
"use strict";

const lost = document.getElementById("lost");
let events, watchdog, heard = new Date(), fetching = false, due = false;

// patch leaves alone what is the same, so that focus, selection, scrolling and open sections stay.
function patch(old, next) {
  if (old.nodeName !== next.nodeName || old.id !== next.id) return old.replaceWith(next);
  if (old.isEqualNode(next)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = next.nodeValue);
  if (old.nodeName === "INPUT" || old.nodeName === "SELECT") {
    if (old !== document.activeElement) old.replaceWith(next);
    return;
  }
  // Whether a section is open is the reader's choice, until the server has news about that.
  if (old.nodeName === "DETAILS") {
    if (next.open && !old.wasOpen) old.open = true;
    old.wasOpen = next.open;
    next.open = old.open;
  }
  for (const name of old.getAttributeNames()) if (!next.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of next.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const named = new Map([...old.children].filter((child) => child.id).map((child) => [child.id, child]));
  const wanted = [...next.childNodes], ids = new Set(wanted.map((child) => child.id));
  for (const [id, child] of named) if (!ids.has(id)) child.remove();
  wanted.forEach((child, i) => {
    const here = old.childNodes[i], same = named.get(child.id);
    if (!same && (!here || here.id || child.id)) return void old.insertBefore(child, here ?? null);
    if (same && same !== here) old.insertBefore(same, here);
    patch(same ?? here, child);
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

async function refresh() {
  due = true;
  if (fetching) return;
  fetching = true;
  try {
    while (due) {
      due = false;
      const answer = await fetch(location.href, {signal: AbortSignal.timeout(20000)});
      const next = new DOMParser().parseFromString(await answer.text(), "text/html");
      const focused = document.activeElement;
      patch(document.getElementById("page"), next.getElementById("page"));
      if (focused.isConnected && focused !== document.activeElement) focused.focus({preventScroll: true});
      document.title = next.title;
      heard = new Date();
      lost.hidden = true;
    }
  } catch {
    reconnect();
  }
  fetching = false;
}

function connect() {
  clearTimeout(watchdog);
  events?.close();
  // A browser allows a host only six connections, so a tab that nobody sees gives its own up.
  if (document.hidden) return;
  events = new EventSource("/changes");
  events.onerror = reconnect;
  events.onmessage = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(reconnect, 25000);
    refresh();
  };
  watchdog = setTimeout(reconnect, 25000);
}

function reconnect() {
  events?.close();
  clearTimeout(watchdog);
  document.getElementById("lost-at").textContent = heard.toLocaleTimeString();
  lost.hidden = false;
  watchdog = setTimeout(connect, 1000);
}

// The filter lives in the URL.
function filter(event) {
  const form = event.target.closest("#filter");
  if (!form) return;
  event.preventDefault();
  if (event.target.name === "addon") form.elements.version.value = "";
  const query = String(new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
  history.replaceState(null, "", query ? "/?" + query : "/");
  refresh();
}

// The cookie has the token now, and the address can be copied or shown without it.
const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token");
  history.replaceState(null, "", address);
}
for (const section of document.querySelectorAll("details")) section.wasOpen = section.open;
// A link to a section that is closed opens it.
document.getElementById(location.hash.slice(1))?.closest("details")?.setAttribute("open", "");
addEventListener("input", filter);
addEventListener("submit", filter);
addEventListener("keydown", (event) => {
  const search = document.querySelector("[name=q]");
  if (event.key === "/" && search && !event.target.matches("input, select")) {
    event.preventDefault();
    search.focus();
  }
});
addEventListener("pagehide", () => { clearTimeout(watchdog); events?.close(); });
addEventListener("pageshow", connect);
document.addEventListener("visibilitychange", connect);
