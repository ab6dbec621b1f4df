-- | A list that is linked both ways, with no mutation.
module Knots (Node (..), chain, forwards) where

data Node a = Node (Node a) a (Node a) | End

chain :: [a] -> Node a
chain = go End
  where
    go _ [] = End
    go previous (x : xs) = let this = Node previous x (go this xs) in this

forwards :: Node a -> [a]
forwards End = []
forwards (Node previous x next) = previous `seq` x : forwards next
