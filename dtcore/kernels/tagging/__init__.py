"""A tagger's inner loops. `beam` searches the tag sequences; at each token it asks `tag_model`, whose trees judge the
`candidates`. Those come from the `lexicon`, and are weighed by how often each tag was counted in their `contexts`,
and in an ensemble by the weights of `maxent` too.
"""
