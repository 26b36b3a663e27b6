// The chosen centres live in the text box, which the graph shows and a click edits.
const REACH = 14; // pixels from a click to a row that it may pick
const DRAG = 4; // pixels that a pointer may move and still count as a click
const graph = Bokeh.index.roots.find((view) => view.el.parentElement.id === "graph");

if (graph) {
  const box = document.getElementById("centers");
  const rows = graph.model.document.get_model_by_name("candidates").data;
  const picks = graph.model.document.get_model_by_name("picks");

  const chosen = () => {
    try {
      const listed = JSON.parse(box.value);
      if (Array.isArray(listed)) return listed.map(String);
    } catch {} // it is a plain list
    return box.value.split(/[,，\n]/).map((id) => id.trim()).filter(Boolean);
  };

  const draw = () => {
    const places = chosen().map((id) => rows.id.indexOf(id)).filter((at) => at >= 0);
    picks.data = {
      density: places.map((at) => rows.density[at]),
      separation: places.map((at) => rows.separation[at]),
    };
  };

  const choose = (ids) => {
    // The form reads a JSON list too, which keeps an id with a comma whole.
    const plain = ids.every((id) => /^[\p{L}\p{N}_.:@-]+$/u.test(id));
    box.value = plain ? ids.join(",") : JSON.stringify(ids);
    draw();
  };

  const nearest = ({ clientX, clientY }) => {
    const { left, top } = graph.canvas_view.el.getBoundingClientRect();
    const { x_scale, y_scale, bbox } = graph.frame;
    const [x, y] = [clientX - left, clientY - top];
    const distances = rows.id.map((_, at) =>
      Math.hypot(x_scale.compute(rows.density[at]) - x, y_scale.compute(rows.separation[at]) - y));
    const least = Math.min(...distances);
    return bbox.contains(x, y) && least <= REACH ? rows.id[distances.indexOf(least)] : null;
  };

  let pressed;
  graph.el.addEventListener("pointerdown", (event) => (pressed = event), true);
  graph.el.addEventListener("pointerup", (event) => {
    const moved = pressed ? Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) : Infinity;
    const [id, ids] = [moved <= DRAG ? nearest(event) : null, chosen()];
    if (id !== null) choose(ids.includes(id) ? ids.filter((each) => each !== id) : [...ids, id]);
  }, true);
  box.addEventListener("input", draw);
  choose(rows.id.filter((_, at) => rows.center[at]));
}
