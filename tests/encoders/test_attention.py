import numpy as np
import pytest
import torch
import torch.nn.functional as F

from isogloss.encoders.attention import attention
from isogloss.encoders.batch import lay_out
from isogloss.encoders.tokens import Tokens, offsets_of


@pytest.mark.parametrize("layout", ["flat", "packed"])
@pytest.mark.parametrize("lengths", [[5, 9], [40, 40], [3, 57, 30]])
@pytest.mark.parametrize("shift", [0, 400, -400], ids=["ordinary", "overflowing", "vanishing"])
def test_bfloat16_attention_is_the_plain_one_whatever_the_size_of_the_scores(layout, lengths, shift):
    tokens = Tokens(np.zeros(sum(lengths), np.int32), offsets_of(np.array(lengths)))
    batch = lay_out(tokens, layout, pad_id=0)
    # Whole numbers, so that rounding leaves the scores as they are.
    inputs = torch.randint(-1, 2, (len(batch.ids), 3, 16), generator=torch.Generator().manual_seed(0)).float()
    inputs[:, :2] *= 2
    inputs[:, 0, 0], inputs[:, 1, 0] = shift, 1
    mixed = attention(batch, 1, torch.bfloat16)(inputs.flatten(1).bfloat16())
    for start, length in zip(batch.starts.tolist(), lengths, strict=True):
        plain = F.scaled_dot_product_attention(*inputs[start : start + length].unbind(1))
        torch.testing.assert_close(mixed[start : start + length].float(), plain, atol=0.02, rtol=0)
