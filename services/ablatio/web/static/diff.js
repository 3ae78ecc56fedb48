"use strict";
// Word-level differences between two outputs.

const MOST_DIFF_CELLS = 4_000_000;
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const LETTERS = String.raw`(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}])+`;
// A word ("can't", "1,299.50"), an emoji sequence, or any other character with its accents.
const WORD = new RegExp(
  String.raw`${LETTERS}(?:(?:['’]|[.,](?=\d))${LETTERS})*|\S(?:[\p{M}\p{Emoji_Modifier}]|\u200d\S)*`,
  "gu",
);

function wordsOf(text) {
  return Array.from(text.matchAll(WORD), (found) => ({
    word: found[0],
    start: found.index,
    end: found.index + found[0].length,
  }));
}

/** For each of `own`, whether it is outside a longest common subsequence with `other`. */
function differing(own, other) {
  const width = other.length + 1;
  if (own.length * width > MOST_DIFF_CELLS) {
    const known = new Set(other);
    return own.map((word) => !known.has(word));
  }
  const longest = new Uint16Array((own.length + 1) * width);
  for (let i = own.length - 1; i >= 0; i--) {
    for (let j = other.length - 1; j >= 0; j--) {
      const at = i * width + j;
      longest[at] =
        own[i] === other[j] ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  const differs = own.map(() => true);
  for (let i = 0, j = 0; i < own.length && j < other.length; ) {
    const [down, right] = [longest[(i + 1) * width + j], longest[i * width + j + 1]];
    if (own[i] === other[j]) {
      differs[i++] = false;
      j++;
      // Ties are broken by the words themselves, so that both sides choose the same subsequence.
    } else if (down > right || (down === right && own[i] < other[j])) i++;
    else j++;
  }
  return differs;
}

/** For each of `words`, whether it is part of one of the phrases. */
function within(words, phrases) {
  const lower = words.map((word) => word.toLowerCase());
  const found = words.map(() => false);
  for (const phrase of phrases) {
    const wanted = wordsOf(phrase.toLowerCase()).map(({ word }) => word);
    lower.forEach((_, at) => {
      if (wanted.every((word, step) => lower[at + step] === word)) found.fill(true, at, at + wanted.length);
    });
  }
  return found;
}

/** `text` as nodes: words that `other` lacks in `tag`, or in a mark if they belong to a lead. */
function marked(text, other, tag, leadPhrases) {
  const spans = wordsOf(text);
  const words = spans.map(({ word }) => word);
  const differs = differing(words, wordsOf(other).map(({ word }) => word));
  const tags = within(words, leadPhrases).map((lead, at) => differs[at] && (lead ? "mark" : tag));
  const nodes = [];
  let done = 0;
  for (let first = 0, last = 0; first < spans.length; first = ++last) {
    if (!tags[first]) continue;
    while (tags[last + 1] === tags[first]) last++;
    const [start, end] = [spans[first].start, spans[last].end];
    nodes.push(text.slice(done, start), el(tags[first], {}, text.slice(start, end)));
    done = end;
  }
  return [...nodes, text.slice(done)];
}
