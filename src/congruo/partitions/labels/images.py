"""Label images and volumes: arrays of one shape, whose elements are the individuals."""

from typing import Any, NamedTuple

import numpy as np

from congruo._checks import library_of

ROUNDING = 0.02  # of probabilities that were printed with two digits, or kept in half precision
LEAST_SIDE = 16  # pixels, of a picture


def is_image(labels: Any) -> bool:
    """Whether `labels` is an array of several dimensions, other than a single column."""
    if getattr(labels, "ndim", 1) == 1 or not hasattr(type(labels), "__array__") or hasattr(type(labels), "columns"):
        return False
    return labels.ndim > 1 and tuple(labels.shape[1:]) != (1,)


def as_array(image: Any) -> Any:
    return image if library_of(image) == "dask" or np.ma.isMaskedArray(image) else np.asarray(image)


def _are_shares(values: Any, axis: int) -> bool:
    return bool(values.min() >= 0 and values.max() <= 1 and (abs(values.sum(axis) - 1.0) <= ROUNDING).all())


def refuse_memberships(image: Any, name: str) -> None:
    """One-hot rows read as labels would make two classes, 0 and 1, and a plausible but meaningless score."""
    if image.dtype.kind not in "biuf" or image.size == 0:
        return
    for axis in reversed(range(image.ndim)):
        first_line = image[tuple(slice(None) if other == axis else 0 for other in range(image.ndim))]
        if image.shape[axis] > 1 and _are_shares(first_line, 0) and _are_shares(image, axis):
            raise ValueError(
                f"{name}, of shape {image.shape}, sums to 1 along axis {axis}, like one-hot classes or probabilities; "
                f"pass its .argmax(axis={axis}). If each element really is a label, flatten the arrays with .ravel()"
            )


def refuse_colors(image: Any, name: str) -> None:
    """Each channel of a picture would count as an individual, and segments that share a channel's value would merge."""
    if image.dtype == np.uint8 and image.ndim == 3 and image.shape[2] in (3, 4) and min(image.shape[:2]) >= LEAST_SIDE:
        raise ValueError(
            f"{name}, of shape {image.shape}, looks like a colour picture; for one label a pixel, pass "
            "picture[..., :3] @ [65536, 256, 1]. If it is a volume of labels, pass its .astype('uint16')"
        )


def read_images(columns: dict[str, Any]) -> dict[str, Any]:
    """Labels and weights as arrays, checked to have one shape."""
    images = {name: as_array(column) for name, column in columns.items() if is_image(column)}
    for name, image in images.items():
        if name != "weights":
            refuse_memberships(image, name)
            refuse_colors(image, name)
    shapes = {name: tuple(column.shape) if name in images else None for name, column in columns.items()}
    if len(set(shapes.values())) > 1:
        listed = ", ".join(f"{name} {f'has shape {shape}' if shape else 'is flat'}" for name, shape in shapes.items())
        raise ValueError(f"arrays of several dimensions pair element by element, so they need one shape; but {listed}")
    return images


class Layout(NamedTuple):
    """An order in which to visit the elements of images: that of the first one's memory, which spares a copy."""

    shape: tuple[int, ...]
    axes: tuple[int, ...]  # the slowest first

    @classmethod
    def of(cls, image: Any) -> Layout:
        return cls(image.shape, tuple(sorted(range(image.ndim), key=lambda axis: -abs(image.strides[axis]))))

    def flatten(self, image: Any) -> Any:
        return image.transpose(self.axes).reshape(-1)

    def restore(self, flat: Any) -> Any:
        return flat.reshape([self.shape[axis] for axis in self.axes]).transpose(np.argsort(self.axes))

    def position(self, flat_position: int) -> tuple[int, ...]:
        along = np.unravel_index(flat_position, [self.shape[axis] for axis in self.axes])
        return tuple(int(along[self.axes.index(axis)]) for axis in range(len(self.axes)))
