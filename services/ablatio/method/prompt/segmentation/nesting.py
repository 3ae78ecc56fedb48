"""Finds what each block stands under: a tag, a heading, a lead-in, a list item or a table's header.

In doubt a block is taken to stand under one. A heading that stays for nothing costs a few tokens,
and one that goes too soon changes the meaning of what is left.
"""

from ablatio.method.prompt.segmentation.blocks import CAPITALS, Block, Role, ends_with_colon

_MAY_HAVE_CHILDREN = (Role.OPENING, Role.HEADING, Role.LEAD_IN, Role.ITEM, Role.TABLE_HEADER)
_SET_APART = (Role.CODE, Role.QUOTATION, Role.TABLE_HEADER)


def nest(prompt: str, blocks: list[Block]) -> None:
    """Set `parent` and `first_child`."""
    above: list[Block] = []
    open_tags: set[Block] = set()
    raised: dict[float, float] = {}
    for block in blocks:
        if block.role is Role.RULE:
            continue
        if block.role is Role.CLOSING:
            while block.partner in open_tags:
                open_tags.discard(above.pop())
            block.parent = above[-1] if above else None
            continue
        if block.role is Role.HEADING:
            block.rank = raised.get(block.rank, block.rank)
            if above and _is_above_markdown(above[-1], block):
                raised[above[-1].rank] = block.rank - 0.5
                above[-1].rank = block.rank - 0.5
        while above and not _holds(prompt, above[-1], block):
            above.pop()
        if above:
            block.parent = above[-1]
            block.parent.first_child = block.parent.first_child or block
        if block.role in _MAY_HAVE_CHILDREN:
            above.append(block)
        if block.role is Role.OPENING:
            open_tags.add(block)


def _is_above_markdown(last: Block, heading: Block) -> bool:
    """`RULES` straight above `## Refunds` shows that, in this prompt, capitals outrank `##`."""
    is_empty = last.role is Role.HEADING and not last.first_child
    fits = not last.parent or last.parent.rank < heading.rank
    return is_empty and fits and last.rank >= CAPITALS and last.rank > heading.rank


def _holds(prompt: str, parent: Block, block: Block) -> bool:
    if parent.role is Role.OPENING:
        return True
    if parent.role is Role.HEADING:
        return block.role is not Role.HEADING or block.rank > parent.rank
    if parent.role is Role.TABLE_HEADER:
        return block.role is Role.ROW
    if block.role is Role.HEADING:
        is_first = parent.role is Role.LEAD_IN and not parent.first_child
        return block.rank >= CAPITALS and (is_first or block.indent > parent.indent)
    if block.indent > parent.indent:
        return True
    if parent.role is Role.ITEM:
        return block.indent == parent.indent and _item_holds(prompt, parent, block)
    return _lead_in_holds(parent, block)


def _item_holds(prompt: str, item: Block, block: Block) -> bool:
    """For a block that is not indented below the item."""
    introduces = ends_with_colon(prompt, item)
    if block.role is not Role.ITEM:
        return introduces and (block.role in _SET_APART or not item.first_child)
    numbered = prompt[item.start].isdigit()
    if numbered != prompt[block.start].isdigit():
        return introduces or (numbered and (block.attached or bool(item.first_child)))
    has_indented = item.first_child is not None and item.first_child.indent > item.indent
    return introduces and not (numbered or has_indented or ends_with_colon(prompt, block))


def _lead_in_holds(lead_in: Block, block: Block) -> bool:
    """It introduces the block after it, and those of the same kind that follow."""
    first = lead_in.first_child
    if first is None:
        return True
    if first.indent > lead_in.indent and first.role is not Role.ITEM:
        return False
    if first.role is Role.TEXT and block.role is not Role.LEAD_IN:
        return block.attached or not first.attached
    return block.role is first.role or block.role in _SET_APART
