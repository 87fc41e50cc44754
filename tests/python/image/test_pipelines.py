"""Lists of kernels, other sizes, several results and accumulation: whole, in tiles and on Dask."""

import numpy as np
import pytest
from image_kernels import BLUR, COPY, WGSL_TEXTURES, assert_near, glsl, kernel, noise, storing, wgsl
from numpy.testing import assert_allclose, assert_array_equal
from pipeline_steps import BINS, Model, Step, applied, random_image, random_size, random_steps

import pumice as pm

tilings = pytest.mark.parametrize("tile", [None, 16])


class Counted:
    """An image that can only be sliced, and counts the pixels that are read and the largest read."""

    def __init__(self, array):
        self.array, self.shape, self.dtype = array, array.shape, array.dtype
        self.read = self.largest = 0

    def __getitem__(self, part):
        pixels = self.array[part]
        self.read += pixels.shape[0] * pixels.shape[1]
        self.largest = max(self.largest, pixels.shape[0] * pixels.shape[1])
        return pixels

    def __setitem__(self, part, pixels):
        self.array[part] = pixels


def check(steps, image, given=None, counts=None, **options):
    expected = Model(image).run(steps)
    results, counts = applied(steps, image if given is None else given, counts, **options)
    assert_array_equal(np.asarray(results["dst"]), expected.image, str(steps), strict=True)
    assert_array_equal(counts, expected.counts, str(steps))
    if expected.odd is not None:
        assert_array_equal(results["odd"], expected.odd, str(steps))


def random_job(seed):
    rng = np.random.default_rng(seed)
    axes = 2 if seed % 3 else 3
    return rng, random_steps(rng, axes), random_image(rng, random_size(rng, axes))


@pytest.mark.once
@pytest.mark.parametrize("seed", range(24))
def test_random_pipelines_are_the_same_whole_and_tiled(seed):
    rng, steps, image = random_job(seed)
    check(steps, image)
    tile = rng.integers(4, 40 if image.ndim == 2 else 14, image.ndim).tolist()
    options = (
        {"tile": tile} if seed % 2 else {"tile": 100, "memory": 24_000 * (image.ndim - 1) ** 2}
    )
    counts = pm.Buffer(np.zeros(BINS, np.uint32)) if rng.random() < 0.5 else None
    check(steps, image, counts=counts, **options)


@pytest.mark.once
@pytest.mark.parametrize("seed", range(100, 105))
def test_random_pipelines_are_the_same_on_dask(seed):
    da = pytest.importorskip("dask.array")
    _, steps, image = random_job(seed)
    check(steps, image, da.from_array(image, [-(-side // 2) for side in image.shape]))


def test_a_tile_goes_up_once_and_through_all_steps(rng):
    image = random_image(rng, (200, 260))
    steps = [
        Step("stencil", (2, -1)),
        Step("resize", (0, 0), size=(130, 100)),
        Step("count", (1, 1)),
    ]
    source, counts = Counted(image), np.zeros(BINS, np.uint32)
    out = np.empty((100, 130), np.uint32)
    items = [step.item() for step in steps]
    stats = pm.apply_into(items, source, out, tile=64, bind={"counts": counts})
    expected = Model(image).run(steps)
    assert_array_equal(out, expected.image)
    assert_array_equal(counts, expected.counts)
    assert stats.sweeps == 1
    assert source.read < 1.5 * image.size


@pytest.mark.parametrize(
    ("step", "share"),
    [
        (Step("crop", (200, 100), size=(40, 30)), 0.01),
        (Step("turn", (0, 0), size=(400, 700)), 1.05),
    ],
    ids=["crop", "turn"],
)
def test_only_the_source_of_each_tile_is_read(rng, step, share):
    source = Counted(random_image(rng, (400, 700)))
    check([step], source.array, source, tile=100)
    assert source.read < share * source.array.size
    assert source.largest <= 100 * 100


def test_a_flip_needs_no_halo_as_large_as_the_image(rng):
    flip = kernel(storing("textureLoad(src, size - 1 - p, 0)"))
    for shape, options in ((100, 100), {"memory": 20_000}), ((16, 9000), {"tile": 200}):
        source = Counted(noise(rng, *shape))
        assert_array_equal(pm.apply(flip, source, **options), source.array[::-1, ::-1])
        assert source.largest < source.array[..., 0].size / 3


@pytest.mark.parametrize("wrap", ["clamp", "repeat"])
def test_a_sampled_resize(rng, wrap):
    sampled = "textureSampleLevel(src, taps, (vec2f(p) + 0.5) / vec2f(size), 0)"
    resize = kernel(storing(sampled, "@group(0) @binding(2) var taps: sampler;"))
    image, options = (
        noise(rng, 90, 120),
        {"size": (290, 170), "bind": {"taps": pm.Sampler(wrap=wrap)}},
    )
    assert_near(
        pm.apply(resize, image, memory=20_000, **options), pm.apply(resize, image, **options), 2
    )


def test_a_warp_takes_its_coordinates_from_a_tiled_map(rng):
    remap = storing(
        "textureLoad(src, textureLoad(places, p, 0).xy, 0)",
        "@group(0) @binding(2) var places: texture_2d<i32>;",
    )
    image = noise(rng, 150, 200)
    y, x = np.indices((60, 70))
    places = np.dstack([190 - 2 * x - y // 9, 2 * y + x // 5]).astype(np.int32)
    result = pm.apply(
        kernel(remap), image, size=(70, 60), memory=30_000, bind={"places": Counted(places)}
    )
    assert_array_equal(result, image[places[..., 1], places[..., 0]])


@tilings
def test_a_picture_from_nothing(tile):
    target = "@group(0) @binding(0) var dst: texture_storage_2d<r32uint, write>;"
    ramp = kernel(wgsl("textureStore(dst, p, vec4(u32(p.x + size.x * p.y)));", textures=target))
    picture = np.arange(37 * 50, dtype=np.uint32).reshape(37, 50)
    assert_array_equal(pm.apply(ramp, None, size=(50, 37), tile=tile), picture[..., None])
    step = Step("stencil", (3, 1))
    result = pm.apply([ramp, step.item()], None, size=(50, 37), tile=tile)
    assert_array_equal(result[..., 0], Model(picture).run([step]).image)


@tilings
@pytest.mark.parametrize("kind", [np.asarray, pm.Texture])
def test_formats_change_between_steps_as_between_calls(rng, kind, tile):
    grey = kernel(storing("textureLoad(src, p + 1, 0).gggg").replace("rgba8unorm", "r32float"))
    in_place = wgsl(
        "textureStore(dst, p, textureLoad(dst, p) * 0.5);",
        textures="@group(0) @binding(0) var dst: texture_storage_2d<r32float, read_write>;",
    )
    steps = [
        grey,
        kernel(glsl("imageStore(dst, p, imageLoad(src, p).bgra);")),
        kernel(in_place),
        kernel(COPY),
    ]
    expected = image = kind(noise(rng, 30, 41))
    for step in steps:
        expected = pm.apply(step, expected)
    assert_array_equal(pm.apply(steps, image, tile=tile), expected)


@tilings
def test_passes_repeat_the_whole_list(rng, tile):
    image, steps = (
        random_image(rng, (40, 50)),
        [Step("stencil", (1, 2), passes=2), Step("count", (0, 1))],
    )
    results, counts = applied(steps, image, passes=3, tile=tile)
    expected = Model(image).run(3 * steps)
    assert_array_equal(results["dst"], expected.image)
    assert_array_equal(counts, expected.counts)


@tilings
def test_a_step_reads_what_a_later_one_accumulates_only_as_it_was(rng, tile):
    check([Step("look up", (0, 0)), Step("count", (0, 0))], random_image(rng, (40, 50)), tile=tile)


@tilings
def test_a_shader_that_only_measures_returns_nothing(rng, tile):
    image, steps = random_image(rng, (40, 50)), [Step("measure", (0, 0))]
    results, counts = applied(steps, image, tile=tile)
    assert results == {"dst": None}
    assert_array_equal(counts, np.bincount(image.ravel() % BINS))


@pytest.mark.parametrize("kind", ["array", "view of a Buffer", "dict"])
def test_a_tile_that_is_run_again_counts_once(rng, kind):
    """Only the last tile reads far, so that earlier ones have counted by then."""
    source = wgsl(
        """let c = textureLoad(src, p - select(0, 40, all(p == size - 1)), 0);
        places[atomicAdd(&totals.count, 1)] = id.x + 1000 * id.y;
        textureStore(dst, p, c);""",
        """struct Totals { count: atomic<u32> }
        @group(0) @binding(3) var<storage, read_write> places: array<u32>;
        @group(0) @binding(2) var<storage, read_write> totals: Totals;""",
    )
    count, places = np.zeros(1, np.uint32), np.zeros(3000, np.uint32)
    if kind == "view of a Buffer":
        places = pm.Buffer(np.zeros(6000, np.uint32))[::2]
    totals = {"count": 0 if kind == "dict" else count.reshape(())}
    pm.apply(kernel(source), noise(rng, 50, 60), tile=16, bind={"totals": totals, "places": places})
    assert totals["count"] == 3000
    assert_array_equal(
        np.sort(np.asarray(places)), (np.arange(60) + 1000 * np.arange(50)[:, None]).ravel()
    )


PEAK = "struct Peak { value: TYPE } @group(0) @binding(2) var<storage, ACCESS> peak: Peak;"
FIND_PEAK = wgsl(
    "atomicMax(&peak.value, u32(round(255 * textureLoad(src, p, 0).r)));",
    PEAK.replace("TYPE", "atomic<u32>").replace("ACCESS", "read_write"),
).replace("textureDimensions(dst)", "textureDimensions(src)")
SHOW_PEAK = storing(
    "vec4f(f32(peak.value) / 255)", PEAK.replace("TYPE", "u32").replace("ACCESS", "read")
)


@tilings
def test_a_later_step_sees_what_was_written_to_a_dict(rng, tile):
    image, peak, steps = (
        noise(rng, 20, 30) // 2,
        {"value": 0},
        [kernel(FIND_PEAK), kernel(SHOW_PEAK)],
    )
    assert_array_equal(pm.apply(steps, image, tile=tile, bind={"peak": peak}), image[..., 0].max())
    with pytest.raises(pm.BindingError, match="plain value cannot pass between them"):
        pm.apply(steps, image, tile=tile, bind={"peak.value": 0})


def test_premultiplying_serves_every_step_and_result(rng):
    textures = (
        WGSL_TEXTURES + "@group(0) @binding(3) var again: texture_storage_2d<rgba8unorm, write>;"
    )
    body = "let c = textureLoad(src, p, 0); textureStore(dst, p, c); textureStore(again, p, c);"
    twice = kernel(wgsl(body, textures=textures).replace("rgba8unorm", "rgba32float"))
    image = noise(rng, 20, 30)
    image[..., 3] = rng.integers(1, 5, (20, 30))
    results = pm.apply(
        [kernel(FIND_PEAK), twice], image, premultiply=True, bind={"peak": {"value": 0}}
    )
    assert_allclose([results["dst"], results["again"]], [image / 255] * 2, rtol=1e-6)


def test_size_goes_to_the_last_step_that_writes_a_picture(rng):
    image, steps = random_image(rng, (40, 50)), [Step("resize", (0, 0)), Step("measure", (0, 0))]
    results, counts = applied(steps, image, size=(25, 20))
    assert_array_equal(results["dst"], image[::2, ::2])
    assert counts.sum() == 25 * 20


def test_a_dask_image_may_be_replaced_by_one_of_two_results(rng):
    da = pytest.importorskip("dask.array")
    store, steps = Counted(random_image(rng, (20, 30))), [Step("split", (1, 1))]
    store.ndim, expected = 2, Model(store.array.copy()).run(steps)
    results, _ = applied(steps, da.from_array(store, 16), out={"dst": store})
    assert_array_equal(store.array, expected.image)
    assert_array_equal(results["odd"], expected.odd)


@tilings
def test_several_results(rng, tile):
    image, steps = random_image(rng, (40, 50)), [Step("split", (2, 1))]
    expected = Model(image).run(steps)
    odd = Counted(np.ones_like(image))
    results, _ = applied(steps, image, tile=tile, out={"odd": odd})
    assert results["odd"] is odd
    assert_array_equal(odd.array, expected.odd)
    assert_array_equal(results["dst"], expected.image)
    on_device, _ = applied(steps, pm.Texture(image), tile=tile)
    assert all(isinstance(it, pm.Texture) for it in on_device.values())
    assert_array_equal(on_device["odd"].numpy().squeeze(), expected.odd)


@tilings
@pytest.mark.parametrize("kind", [np.asarray, Counted])
def test_a_bound_image_keeps_the_pixels_that_are_not_written(rng, kind, tile):
    image, before = random_image(rng, (2, 40, 50))
    after, (split, options) = before.copy(), Step("split", (2, 1)).item()
    pm.apply(split, image, tile=tile, bind=options["bind"] | {"odd": kind(after)})
    assert_array_equal(after, np.where(image % 2, image, before))


def test_a_binding_that_is_the_image_is_not_overwritten_between_tiles(rng):
    image, (split, options) = random_image(rng, (40, 50)), Step("split", (2, 1)).item()
    with pytest.raises(pm.LimitError, match="may be an image which it reads"):
        pm.apply(split, image, tile=16, bind=options["bind"] | {"odd": image})


@tilings
@pytest.mark.parametrize("kind", ["array", "in place", "dask"])
def test_each_page_of_a_stack_is_processed(rng, kind, tile):
    masked = storing(
        "textureLoad(src, p + 1, 0) * textureLoad(mask, p, 0).r",
        "@group(0) @binding(2) var mask: texture_2d<f32>;",
    )
    steps = [kernel(masked), kernel(BLUR["glsl"])]
    stack, masks = noise(rng, 3 * 30, 41).reshape(3, 30, 41, 4), rng.random((3, 30, 41, 1)) < 0.5
    expected = [
        pm.apply(steps, page, bind={"mask": mask}) for page, mask in zip(stack, masks, strict=True)
    ]
    image = (
        pytest.importorskip("dask.array").from_array(stack, (2, 20, 20, 4))
        if kind == "dask"
        else stack
    )
    out = stack if kind == "in place" else None
    assert_array_equal(pm.apply(steps, image, tile=tile, out=out, bind={"mask": masks}), expected)


def test_pages_are_shared_among_dask_tasks(rng):
    da = pytest.importorskip("dask.array")
    stack = noise(rng, 5 * 30, 41).reshape(5, 30, 41, 4)
    lazy = pm.apply(
        kernel(BLUR["wgsl"]), da.from_array(stack, (2, 20, 50, 4)), region=(3, 4, 30, 20)
    )
    assert lazy.chunks[0] == (2, 2, 1)
    assert_array_equal(lazy, pm.apply(kernel(BLUR["wgsl"]), stack)[:, 4:24, 3:33])


def test_a_grey_texture_is_converted_on_the_device(rng, device):
    image = noise(rng, 30, 41, 1)[..., 0]
    texture, copy = pm.Texture(image), kernel(glsl("imageStore(dst, p, imageLoad(src, p));"))
    before = device.stats().bytes_downloaded
    result = pm.apply(copy, texture)
    assert device.stats().bytes_downloaded == before
    assert_array_equal(result.numpy(), np.dstack([image, image, image, np.full_like(image, 255)]))


@pytest.mark.parametrize(
    ("steps", "options", "error", "message"),
    [
        ([], {}, pm.BindingError, "no kernel"),
        ([COPY, 3], {}, TypeError, "list of Kernels.*not int"),
        ([(COPY, {"radius": 1})], {}, TypeError, "no option 'radius'"),
        ([COPY, COPY], {"bind": {"radius": 1}}, pm.BindingError, "no shader .* declares 'radius'"),
        ([COPY], {"size": (0, 4)}, pm.BindingError, "size is a width and a height"),
        ([COPY], {"size": (1 << 40, 4)}, pm.LimitError, "a side is at most"),
        ([COPY, COPY], {"size": (3, 3), "passes": 2}, pm.BindingError, "cannot be run again"),
        ([COPY], {"image": None}, pm.BindingError, "size of the picture must be given"),
        (
            [COPY],
            {"image": None, "size": (3, 3)},
            pm.BindingError,
            "reads 'src', but there is no image",
        ),
        (
            [COPY],
            {"out": {"other": np.zeros((4, 4))}},
            pm.BindingError,
            "no result is named 'other'",
        ),
    ],
)
def test_misuse_of_a_pipeline_is_explained(steps, options, error, message):
    def item(step):
        return (
            kernel(step)
            if isinstance(step, str)
            else (kernel(step[0]), step[1])
            if isinstance(step, tuple)
            else step
        )

    with pytest.raises(error, match=message):
        pm.apply(list(map(item, steps)), **{"image": np.zeros((4, 4, 4), np.uint8)} | options)


def test_what_cannot_have_one_meaning_is_refused(rng):
    image = random_image(rng, (20, 20))
    with pytest.raises(
        pm.LimitError, match="cannot be run for a region: it also writes to 'counts'"
    ):
        applied([Step("count", (0, 0))], image, region=(0, 0, 5, 5))
    with pytest.raises(pm.BindingError, match="both 'dst' and 'odd' that could be the target"):
        applied([Step("split", (0, 0), passes=2)], image)
    with pytest.raises(pm.BindingError, match="runs on 3D textures, unlike the first"):
        applied([Step("stencil", (0, 0)), Step("stencil", (0, 0, 0))], image)
    split, options = Step("split", (0, 0)).item()
    with pytest.raises(pm.BindingError, match="pages would overwrite 'odd'"):
        pm.apply(
            split, image.reshape(2, 10, 20, 1), bind=options["bind"] | {"odd": image[:10].copy()}
        )
