"""Words that say nothing about a topic."""

_CHINESE = """
的 地 得 了 着 过 是 在 和 与 及 或 而 且 但 却 被 把 将 对 为 给 让 向 从 到 于 以 由 因 之 其 该
此 这 那 哪 有 个 也 都 就 又 再 还 才 已 仍 很 更 最 太 不 没 等 吗 呢 吧 啊 呀 哦 嘛 么 啦 我 你
您 他 她 它 谁 我们 你们 他们 她们 它们 自己 这个 那个 这些 那些 这样 那样 这里 那里 这么 那么 哪些
哪个 什么 怎么 怎样 怎么样 如何 为何 为什么 是否 能否 可以 可能 应该 已经 正在 没有 不是 就是 还是
还有 只是 只有 一个 一些 一种 一样 以及 或者 并且 而且 但是 不过 然而 因为 所以 因此 如果 虽然 由于
为了 对于 关于 通过 进行 成为 之后 之前 之间 其中 其他 非常
"""

_ENGLISH = """
a about above across after again against all almost along already also although always am among an
and another any anyone anything are aren around as at be because been before being below between
both but by can cannot could couldn d did didn do does doesn doing don done down during each either
else etc even ever every few for from further get gets getting got had hadn has hasn have haven
having he her here hers herself him himself his how however i if in inside instead into is isn it
its itself just least less let ll m many may me might more most much must my myself neither never no
nor not nothing now of off often on once one only onto or other others our ours ourselves out over
own per rather re really s same several she should shouldn since so some someone something still
such t than that the their theirs them themselves then there these they this those though through
thus to too toward towards two under until up upon us use used uses using ve versus very via vs was
wasn way we were weren what when where whether which while who whom whose why will with within
without would wouldn yet you your yours yourself
"""

STOP_WORDS = frozenset((_CHINESE + _ENGLISH).split())
