// Keeps a page up to date while someone is looking at it. All else works without script.
"use strict";

const pollWhilePending = 1000;
const poll = 5000;
const focusable = "a[href], button, input:not([type=hidden]), select";

// What the server last sent for each live region.
const sent = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));

function isEdited(field) {
  return field.matches("select")
    ? field.selectedIndex !== Math.max(0, [...field.options].findIndex((option) => option.defaultSelected))
    : field.value !== field.defaultValue;
}

// An update must not take away what the operator is typing, choosing or copying.
function isInUse(region) {
  const selection = getSelection();
  const fields = [...region.querySelectorAll("input, select")];
  return fields.some((field) => field === document.activeElement || isEdited(field)) ||
    (!selection.isCollapsed && selection.containsNode(region, true));
}

const identity = (element) => element.id || element.getAttribute("href") || element.textContent;

function replace(region, fresh) {
  const focused = region.contains(document.activeElement) ? identity(document.activeElement) : null;
  sent.set(region.id, fresh.innerHTML);
  region.replaceChildren(...fresh.childNodes);
  [...region.querySelectorAll(focusable)].find((element) => identity(element) === focused)?.focus({ preventScroll: true });
}

// Returns whether the server is still working on something for the page.
async function update() {
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const regions = [...sent.keys()].map((id) => [document.getElementById(id), page.getElementById(id)]);
  if (regions.some(([, fresh]) => !fresh)) {
    throw new Error("another console answers");
  }
  const changed = regions.filter(([region, fresh]) => sent.get(region.id) !== fresh.innerHTML);
  // The age must not vouch for content that was held back.
  if (changed.some(([region]) => isInUse(region))) {
    document.getElementById("age").textContent = "Updates wait while you type or select";
    sent.set("age", null);
  } else {
    changed.forEach(([region, fresh]) => replace(region, fresh));
  }
  return page.body.hasAttribute("data-pending");
}

function pause(milliseconds) {
  return new Promise((resolve) => {
    document.onvisibilitychange = resolve;
    setTimeout(resolve, milliseconds);
  });
}

async function follow() {
  const lost = document.getElementById("lost");
  for (let pending = document.body.hasAttribute("data-pending"); ; ) {
    await pause(pending ? pollWhilePending : poll);
    if (document.hidden) {
      continue;
    }
    try {
      pending = await update();
      lost.hidden = true;
    } catch {
      pending = lost.hidden = false;
    }
  }
}

const notice = document.getElementById("notice");
if (notice) {
  history.replaceState(null, "", notice.querySelector("a").href);
  const control = document.getElementById(notice.dataset.focus);
  // A focused field would hold updates back, so its button gets the focus.
  (control?.matches("input") ? control.form.querySelector("button") : control)?.focus();
}
follow();
