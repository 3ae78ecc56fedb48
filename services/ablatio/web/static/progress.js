"use strict";
// Keeps the progress page current. Once the analysis stops, the server has another page for it.

const progress = document.getElementById("progress");
if (progress.dataset.events) {
  const events = new EventSource(progress.dataset.events);
  const slot = (name) => progress.querySelector(`[data-live="${name}"]`);
  events.onmessage = ({ data }) => {
    const live = JSON.parse(data);
    if (!live.active) {
      events.close();
      location.reload();
      return;
    }
    for (const [name, text] of Object.entries(live)) {
      if (slot(name) && slot(name).textContent !== text) slot(name).textContent = text;
    }
    Object.assign(progress.querySelector("progress"), { max: live.total, value: live.finished });
  };
  events.onerror = () => {
    slot("pace").textContent = "The connection was lost. Trying again…";
    // The browser retries by itself, unless the server refused: the page then says why.
    if (events.readyState === EventSource.CLOSED) setTimeout(() => location.reload(), 2000);
  };
}
