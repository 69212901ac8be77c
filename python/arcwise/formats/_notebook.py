"""Lets a sentence draw itself in a notebook."""


class Drawable:
    __slots__ = ()

    def _repr_svg_(self) -> str:
        # Imported late: pictures are built on the formats.
        from arcwise.report import draw

        return draw(self)
