-- | A binary tree with a cursor: Huet's zipper.
module Zipper (Tree (..), Path (..), Zipper (..), buildTree, goLeft, goRight, goUp, setLabel) where

data Tree a = Leaf | Node (Tree a) a (Tree a) deriving (Show)

-- | The ancestors of a subtree, innermost first. Each has the path to its own parent in place of
-- the child that was visited.
data Path a = Top | L (Path a) a (Tree a) | R (Tree a) a (Path a) deriving (Show)

data Zipper a = Zipper {focus :: Tree a, path :: Path a} deriving (Show)

-- | A balanced tree with these labels, in order.
buildTree :: [a] -> Tree a
buildTree labels = case splitAt (length labels `div` 2) labels of
  (before, label : after) -> Node (buildTree before) label (buildTree after)
  _ -> Leaf

-- | A move past a leaf or the root has no effect.
goLeft, goRight, goUp :: Zipper a -> Zipper a
goLeft (Zipper (Node left x right) parent) = Zipper left (L parent x right)
goLeft zipper = zipper
goRight (Zipper (Node left x right) parent) = Zipper right (R left x parent)
goRight zipper = zipper
goUp (Zipper left (L parent x right)) = Zipper (Node left x right) parent
goUp (Zipper right (R left x parent)) = Zipper (Node left x right) parent
goUp zipper = zipper

-- | Replaces the label of the node in focus.
setLabel :: a -> Zipper a -> Zipper a
setLabel x (Zipper (Node left _ right) parent) = Zipper (Node left x right) parent
setLabel _ zipper = zipper
