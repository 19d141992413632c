// The ratings of a group of reviews, and how many of them complain of each aspect.

/** An aspect called "overall" gathers general remarks, so it is not ranked against the others. */
const specificAspects = aspects.filter((aspect) => hasOpinions(aspect) && aspect.id !== "overall");

const uncheckedMark = (aspect) =>
  hasRatings && !aspect.is_rated && element("small.tag", link({ view: "trust" }, "unchecked"));

/** Tabulate a group's aspects. An item's are set beside those of all reviews. */
function aspectsCard(group) {
  const shareOf = (side) => (aspect) =>
    hasOpinions(aspect) ? opinionEstimate(group, aspect, side) : null;
  const [complaints, praise] = ["complaints", "praise"].map(shareOf);
  const longest = Math.max(
    ...aspects.flatMap((a) => [complaints(a), praise(a)].map((e) => e?.value ?? 0)),
  );
  const ratingColumn = (title, of, field, own) => ({
    title,
    value: (aspect) => of.score(aspect)[field],
    cell: (aspect) => rating(of.score(aspect)[field], aspect),
    ...own,
  });
  const named = subjectColumn("Aspect");
  const columns = [
    { ...named, cell: (aspect) => [named.cell(aspect), uncheckedMark(aspect)] },
    report.has_opinions && shareColumn("Complain of it", "complaints", complaints, longest),
    report.has_opinions && shareColumn("Praise it", "praise", praise, longest),
    hasRatings &&
      ratingColumn("Reviewers gave", group, "observed", {
        isUnsure: (aspect) => group.score(aspect).observations < FEW_REVIEWS,
      }),
    hasRatings &&
      ratingColumn("Predicted", group, "mean", {
        isUnsure: (aspect) => group.score(aspect).predictions < FEW_REVIEWS,
        isOptional: primary.is_observed,
        exported: { "Reviews with that rating": (aspect) => group.score(aspect).predictions },
      }),
    hasRatings &&
      group !== everything && {
        title: "All items",
        value: (aspect) => everything.ratings(aspect).mean,
        cell: (aspect) => rating(everything.ratings(aspect).mean, aspect),
        isOptional: true,
      },
  ];
  const rank = (aspect) =>
    specificAspects.includes(aspect) ? (complaints(aspect)?.value ?? 0) : -1;
  return card(
    aspects.length > 1 || !hasRatings ? "Aspects" : "Ratings",
    report.has_opinions &&
      note(
        "Shares are as detected, and of all the reviews, with their number beside them. A review can do both.",
      ),
    table("aspects", columns, largestFirst(aspects, rank), 50),
    report.has_opinions &&
      hasRatings &&
      aspects.some((aspect) => !aspect.is_rated) &&
      note(
        "Nobody rated an unchecked aspect. Its rating is the tone of the passages about it, so ",
        "compare it between items and over time, and not with a rating that people gave.",
      ),
  );
}

function scopeLine(group) {
  const { mean } = group.ratings(primary);
  const which = aspects.length > 1 || primary.id !== "overall" ? ` for ${primary.name}` : "";
  return [
    group === everything && report.first && `${day(report.first)} to ${day(report.last)}`,
    group === everything && report.all_items > 0 && counted(report.all_items, "item"),
    group !== everything && counted(group.reviews, "review"),
    !primary.is_label &&
      mean !== null &&
      `${whose(primary).toLowerCase()}${which}: ${rating(mean, primary)} of ${primary.bounds[1]}`,
  ]
    .filter(Boolean)
    .join(" · ");
}
