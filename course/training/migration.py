"""A training folder of format 1, as format 2 has it. What format 1 did not record is left out, and is not compared."""

from typing import Any

Stored = dict[str, Any]


def _stream(seed: int) -> int:
    return seed * 10_000_019 % 2**31


def card(old: Stored) -> Stored:
    return old | {"stream": _stream(old["seed"])}


def checkpoint(old: Stored, card: Stored) -> Stored:
    """`card` is the folder's, or empty if that was lost."""
    kept, groups, signature = old["kept"], old["optimizer"]["param_groups"], old.get("signature")
    settings = dict(card.get("recipe", {}))
    origin: Stored = {"settings": settings, "asked": {"batch_size": settings.get("batch_size")}}
    origin["asked"]["lr"] = groups[0].get("peak_lr", groups[0]["lr"])
    outputs = None
    if signature:
        settings |= {"dropout": signature["dropout"]} | (
            {"train_sizes": signature["sizes"]} if signature["sizes"] else {}
        )
        origin |= {"torch": signature["torch"], "samples": [(8, 0, signature["batch"])]}
        outputs = {"torch": signature["torch"], "batches": [signature["batch"]], "losses": [signature["loss"]]}
    kept = {key: kept[key] for key in ("seed", "history", "cpu_minutes")}
    return old | {"kept": kept | {"stream": _stream(kept["seed"]), "origin": origin}, "outputs": outputs}


def outputs(card: Stored, checkpoint: Stored) -> Stored | None:
    """The checkpoint's loss speaks for the model's weights if they are the same, and the loss is the task's own."""
    same_step = card.get("weights_from_step") == checkpoint["plan"]["step"]
    return checkpoint["outputs"] if same_step and card.get("open", {}).get("task") else None
