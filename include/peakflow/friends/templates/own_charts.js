const candidates = Bokeh.documents.map((each) => each.get_model_by_name("candidates")).find(Boolean);

function listCenters() {
  const ids = Array.from(candidates.selected.indices, (at) => candidates.data.id[at]);
  // The form reads a JSON list too, which keeps an id with a comma whole.
  const plain = ids.every((id) => /^[\p{L}\p{N}_.:@-]+$/u.test(id));
  document.getElementById("centers").value = plain ? ids.join(",") : JSON.stringify(ids);
}

if (candidates) {
  candidates.selected.properties.indices.change.connect(listCenters);
  listCenters();
}
