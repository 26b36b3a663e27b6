const charts = JSON.parse(document.getElementById("charts").textContent);
for (const [place, chart] of Object.entries(charts)) {
  await Bokeh.embed.embed_item(chart, place);
}

const candidates = Bokeh.documents.map((each) => each.get_model_by_name("candidates")).find(Boolean);
candidates?.selected.properties.indices.change.connect(() => {
  const ids = Array.from(candidates.selected.indices, (at) => candidates.data.id[at]);
  document.getElementById("centers").value = ids.join("\n");
});
document.body.dataset.drawn = "";
