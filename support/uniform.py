"""VISA with a uniform z, to measure what its correspondence does."""

from momentgraph.models.common.functional import masked_log_softmax


def make_uniform(model):
    """Spread each row of the prior evenly over its real columns, those above the padding's floor."""
    learnt = model.correspondence.prior

    def uniform(video, words):
        prior = learnt(video, words)
        return masked_log_softmax(0 * prior, prior > -1e8)

    model.correspondence.prior = uniform
    return model
