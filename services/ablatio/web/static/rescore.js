"use strict";

form.onsubmit = async (event) => {
  event.preventDefault();
  const rules = draft.rules.map((entry) => entry.rule);
  event.submitter.disabled = true;
  const answer = await post(location.pathname, { rules, auto_rules: false, semantic: draft.settings.semantic });
  event.submitter.disabled = false;
  if (answer.problems) showProblems(answer.problems, true);
  else leaveFor(answer.address);
};
