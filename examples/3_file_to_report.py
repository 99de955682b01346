# %% [markdown]
# # From a file to a report
#
# First we need a file. This one is simulated: 1,500 pupils, and 20 items with four options each.

# %%
import matplotlib.pyplot as plt
import numpy as np

import bayesirt as irt

rng = np.random.default_rng(3)
truth = irt.ItemBank(
    [irt.Item(a=rng.lognormal(0.4, 0.3), b=b, c=0.25) for b in np.linspace(-1.5, 2, 20)]
)
truth.simulate(1500, rng).rename_axis("pupil").to_csv("simulated_answers.csv")

# %% [markdown]
# Look at what was read before you fit it.

# %%
data = irt.read_responses("simulated_answers.csv")
print(data)
print(irt.item_analysis(data))

# %% [markdown]
# Fit three models, and ask which predicts a new pupil best. A gap of over twice `dse` is clear.

# %%
fits = {family: irt.fit(data, family, options=4, seed=1) for family in ("Rasch", "2PL", "3PL")}
print(irt.compare(fits)[["elpd", "elpd_diff", "dse"]])
print(irt.compare_parameters(fits).loc[["Q1", "Q20"]].round(2))

# %% [markdown]
# The models differ most on hard items. There the 2PL imitates a floor with a shallow slope, and the
# Rasch model cannot. In 15 bins of ability, the answers leave its band.

# %%
_, axes = plt.subplots(1, 3, figsize=(13, 3.8), layout="constrained")
irt.plot.icc(fits, "Q20", ax=axes[0])
for ax, family in zip(axes[1:], ("Rasch", "3PL"), strict=True):
    irt.plot.empirical(fits[family], "Q20", bins=15, ax=ax).set_title(f"Q20 under the {family}")
print(
    {family: int(irt.item_fit(fit)["flagged"].sum()) for family, fit in fits.items()},
    "items flagged",
)

# %% [markdown]
# Score the pupils, and write a report to send on.

# %%
print(irt.score(fits["3PL"], scale=(500, 100)).head().round())
print(irt.report(fits, "simulated_report.html"))
plt.show()
