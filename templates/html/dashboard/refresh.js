// Keeps an open page up to date without disturbing its reader. Idiomorph changes only the nodes
// that differ. This adds what it cannot know: the reader's place, and when the server is silent.
const INTERVAL = 1000;
const HIDDEN_INTERVAL = 10000;
const PATIENCE = 4000; // then the page says that it may be out of date
const GIVE_UP = 10000; // then it asks again

const main = document.querySelector("main");
const offline = document.getElementById("offline");
let title = document.title;
let version = "";
let lastAnswer = new Date();
let request, timer;

// A place is an element in sight, and how far it is from the top of the window.
function currentPlace() {
  if (scrollY === 0) return null;
  const top = (element) => element.getBoundingClientRect().top;
  const inSight = (element) => element.checkVisibility() && top(element) >= 0 && top(element) < innerHeight;
  const landmarks = [...main.querySelectorAll("[id]:not([data-feed] *, .toast)")];
  const above = (element) => element.checkVisibility() && top(element) < 0;
  const element = landmarks.find(inSight) ?? landmarks.findLast(above);
  return element ? { id: element.id, top: top(element) } : null;
}

function returnTo(place) {
  const element = place && document.getElementById(place.id);
  if (element) scrollBy(0, element.getBoundingClientRect().top - place.top);
}

// A feed drops its oldest rows, so it waits while some are selected. All else goes on.
function isHeld(node) {
  if (!node.matches?.("[data-feed]")) return false;
  const selection = getSelection();
  const held = !selection.isCollapsed && node.contains(selection.anchorNode);
  node.classList.toggle("paused", held);
  if (held) version = ""; // so that it is sent again
  return held;
}

function update(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const place = currentPlace();
  Idiomorph.morph(main, page.querySelector("main"), {
    callbacks: {
      beforeNodeMorphed: (node) => !isHeld(node),
      // What the reader has opened or typed is theirs.
      beforeAttributeUpdated: (name) => name !== "open" && name !== "value",
    },
  });
  returnTo(place);
  title = page.title;
}

function showTrouble(trouble) {
  const text = trouble && `Not updated since ${lastAnswer.toLocaleTimeString()}: ${trouble}`;
  if (offline.textContent !== text) offline.textContent = text;
  offline.hidden = !trouble;
  document.body.classList.toggle("stale", Boolean(trouble));
  document.title = trouble ? `Not updating · ${title}` : title;
}

async function refresh() {
  stop();
  const mine = (request = new AbortController());
  const slow = setTimeout(() => request === mine && showTrouble("the server is not answering."), PATIENCE);
  const late = setTimeout(() => mine.abort(), GIVE_UP);
  let trouble = "";
  try {
    const headers = { "If-None-Match": version };
    const response = await fetch(main.dataset.source ?? location.href, { headers, signal: mine.signal });
    if (response.ok) {
      const html = await response.text();
      version = response.headers.get("ETag");
      // Once /live has found a run, this page stays with it.
      if (response.redirected) history.replaceState(null, "", response.url);
      update(html);
    } else if (response.status === 403) {
      trouble = "the server was restarted. Open the address that it printed.";
    } else if (response.status !== 304 && !main.querySelector(".problem")) {
      trouble = "the server cannot make this page now. Reload to see why.";
    }
  } catch {
    trouble = mine.signal.aborted ? "the server is not answering." : "the server has stopped.";
  }
  clearTimeout(slow);
  clearTimeout(late);
  if (request !== mine) return;
  if (!trouble) lastAnswer = new Date();
  showTrouble(trouble);
  timer = setTimeout(refresh, document.hidden ? HIDDEN_INTERVAL : INTERVAL);
}

function stop() {
  clearTimeout(timer);
  request?.abort();
  request = null;
}

// Back and reload make the page anew, unless the browser has cached it whole.
const address = () => location.pathname + location.search;
const folds = () => [...main.querySelectorAll("details[id]")];

function savePlace() {
  const open = Object.fromEntries(folds().map((fold) => [fold.id, fold.open]));
  const scrolled = folds().flatMap((fold) => {
    const text = fold.querySelector(":scope > pre");
    return text?.scrollLeft || text?.scrollTop ? [[fold.id, text.scrollLeft, text.scrollTop]] : [];
  });
  sessionStorage.setItem(address(), JSON.stringify({ open, scrolled, place: currentPlace() }));
}

function restorePlace() {
  const saved = JSON.parse(sessionStorage.getItem(address()));
  if (!saved) return;
  for (const fold of folds()) fold.open = saved.open[fold.id] ?? fold.open;
  for (const [id, left, top] of saved.scrolled) {
    document.getElementById(id)?.querySelector(":scope > pre")?.scrollTo(left, top);
  }
  returnTo(saved.place);
}

addEventListener("pagehide", () => {
  stop();
  savePlace();
});
addEventListener("pageshow", (event) => {
  if (event.persisted) return refresh();
  // The browser restores its own scroll position first, which knows nothing of the folds.
  if (performance.getEntriesByType("navigation")[0].type !== "navigate") requestAnimationFrame(restorePlace);
  timer = setTimeout(refresh, INTERVAL);
});
document.addEventListener("visibilitychange", () => document.hidden || (request && refresh()));
