"""The five experiments of Kołcz and Cormack (2009), on any corpus."""
