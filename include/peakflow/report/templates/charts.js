const charts = JSON.parse(document.getElementById("charts").textContent);
for (const [place, chart] of Object.entries(charts)) {
  await Bokeh.embed.embed_item(chart, place);
}

{% include "own_charts.js" ignore missing %}

document.body.dataset.drawn = "";
