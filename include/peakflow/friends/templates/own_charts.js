// The chosen centres live in the text box, which the graph shows and a click edits.
const graph = viewOf("graph");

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
    place.centers = box.value;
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

  onDot(graph, rows.density, rows.separation, (at) => {
    const [id, ids] = [rows.id[at], chosen()];
    choose(ids.includes(id) ? ids.filter((each) => each !== id) : [...ids, id]);
    document.getElementById("picked").textContent = `${ids.includes(id) ? "Removed" : "Added"} ${id}.`;
  });
  box.addEventListener("input", draw);
  box.value = place.centers ?? "";
  choose("centers" in place ? chosen() : rows.id.filter((_, at) => rows.center[at]));
}
