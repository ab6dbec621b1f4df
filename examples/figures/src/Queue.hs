-- | A queue made of two lists.
module Queue (Queue, empty, push, pop) where

-- | The front, and the back in reverse.
data Queue a = Queue [a] [a] deriving (Show)

empty :: Queue a
empty = Queue [] []

push :: a -> Queue a -> Queue a
push x (Queue front back) = Queue front (x : back)

pop :: Queue a -> Maybe (a, Queue a)
pop (Queue [] []) = Nothing
pop (Queue [] back) = pop (Queue (reverse back) [])
pop (Queue (x : front) back) = Just (x, Queue front back)
