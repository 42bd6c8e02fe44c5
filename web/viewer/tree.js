// The call tree of a slice. Nodes are made only when they are looked at: inverted in full, the tree
// would have a node for every frame of every stack.

export class TreeNode {
  /** @param {number} fn -1 for the root. @param {TreeNode | null} parent */
  constructor(fn, parent) {
    this.fn = fn;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.weight = 0;
    /** The part of the weight that belongs to the earlier trace of a comparison. */
    this.before = 0;
    /** The stacks that are merged here. In an inverted tree: those that samples end in. */
    this.stacks = /** @type {number[]} */ ([]);
    /** In an inverted tree, for each of `stacks`: what is left of it beyond this node. */
    this.rests = /** @type {number[]} */ ([]);
    this.children = /** @type {TreeNode[] | null} */ (null);
  }

  /** @returns {number[]} The functions from the root to here. */
  path() {
    const path = [];
    for (let node = /** @type {TreeNode} */ (this); node.parent; node = node.parent) path.push(node.fn);
    return path.reverse();
  }
}

export class CallTree {
  /**
   * @param {Pick<import("./main.js").View, "slice" | "baseline">} selection
   * @param {boolean} inverted
   */
  constructor({ slice, baseline }, inverted) {
    this.slice = slice;
    this.baseline = baseline;
    this.inverted = inverted;
    this.root = new TreeNode(-1, null);
    this.root.weight = slice.weight;
    this.root.before = baseline?.weight ?? 0;
    this.root.stacks = inverted ? [...slice.stackSelf.keys()].filter((s) => slice.stackSelf[s] > 0) : [0];
    this.root.rests = this.root.stacks;
  }

  /** Heaviest first. @param {TreeNode} node */
  children(node) {
    if (node.children) return node.children;
    /** @type {Map<number, TreeNode>} */
    const children = new Map();
    /** @param {number} stack */
    const childFor = (stack) => {
      const fn = this.slice.profile.functionOf[stack];
      let child = children.get(fn);
      if (!child) children.set(fn, (child = new TreeNode(fn, node)));
      return child;
    };
    if (this.inverted) this.groupCallers(node, childFor);
    else this.groupCallees(node, childFor);
    node.children = [...children.values()].sort((a, b) => b.weight - a.weight || a.fn - b.fn);
    return node.children;
  }

  /** @param {TreeNode} node @param {(stack: number) => TreeNode} childFor */
  groupCallees(node, childFor) {
    const { firstChild, nextSibling } = this.slice.profile;
    for (const parent of node.stacks) {
      for (let stack = firstChild[parent]; stack !== 0; stack = nextSibling[stack]) {
        if (this.slice.stackTotal[stack] === 0) continue;
        const child = childFor(stack);
        child.stacks.push(stack);
        child.weight += this.slice.stackTotal[stack];
        child.before += this.baseline?.stackTotal[stack] ?? 0;
      }
    }
  }

  /** @param {TreeNode} node @param {(stack: number) => TreeNode} childFor */
  groupCallers(node, childFor) {
    node.stacks.forEach((stack, i) => {
      const rest = node.rests[i];
      if (rest === 0) return;
      const child = childFor(rest);
      child.stacks.push(stack);
      child.rests.push(this.slice.profile.parent[rest]);
      child.weight += this.slice.stackSelf[stack];
      child.before += this.baseline?.stackSelf[stack] ?? 0;
    });
  }

  /** The node at a path, or as far along it as this tree goes. @param {number[]} path */
  find(path) {
    let node = this.root;
    for (const fn of path) {
      const child = this.children(node).find((candidate) => candidate.fn === fn);
      if (!child) break;
      node = child;
    }
    return node;
  }
}
