from instability.params.fields import Group


class LabelParams(Group):
    """Label matrix"""
