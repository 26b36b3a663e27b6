const REACH = 14; // pixels from a click or a tap to a dot that it may mean
const DRAG = 4; // pixels that a pointer may move and still count as a click

const charts = JSON.parse(document.getElementById("charts").textContent);
for (const [id, chart] of Object.entries(charts)) {
  await Bokeh.embed.embed_item(chart, id);
}

const viewOf = (id) => Bokeh.index.roots.find((view) => view.el.parentElement.id === id);

// Calls back with the number of the dot that is nearest to a click or a tap, if one is in reach.
function onDot(view, xs, ys, callback) {
  let pressed;
  view.el.addEventListener("pointerdown", (event) => (pressed = event), true);
  view.el.addEventListener("pointerup", ({ clientX, clientY }) => {
    if (!pressed || Math.hypot(clientX - pressed.clientX, clientY - pressed.clientY) > DRAG) return;
    const { left, top } = view.canvas_view.el.getBoundingClientRect();
    const { x_scale, y_scale, bbox } = view.frame;
    const [x, y] = [clientX - left, clientY - top];
    const distances = Array.from(xs, (_, at) => Math.hypot(x_scale.compute(xs[at]) - x, y_scale.compute(ys[at]) - y));
    const least = Math.min(...distances);
    if (bbox.contains(x, y) && least <= REACH) callback(distances.indexOf(least));
  }, true);
}

// A finger cannot point without touching, so a tapped dot is named under the map.
if (viewOf("map")) {
  const dots = viewOf("map").model.document.get_model_by_name("dots").data;
  const caption = document.getElementById("tapped");
  onDot(viewOf("map"), dots.x, dots.y, (at) => {
    caption.textContent = `${dots.label[at]} · ${caption.dataset.noun} ${dots.cluster[at]}`;
  });
}

{% include "own_charts.js" ignore missing %}

document.body.dataset.drawn = "";
