// Some reviews, sentence by sentence. Python has drawn them, as it does for notebooks.

const drawnExamples = document.getElementById("examples");

function examplesView({ aspect }) {
  if (!drawnExamples) return null;
  const picture = drawnExamples.content.firstElementChild.cloneNode(true);
  picture.querySelectorAll(".switch input").forEach((button, at) => {
    if (aspects[at].id === aspect) button.checked = true;
    button.addEventListener("change", () => remember({ aspect: aspects[at].id }));
  });
  return {
    title: "How a review is read",
    subtitle:
      "A rating is a starting point, plus what each sentence adds. Blue raises it, and orange lowers it.",
    body: picture,
  };
}
