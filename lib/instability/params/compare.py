from instability.params.fields import Group


class CompareParams(Group):
    """Your own embeddings"""
