{-# LANGUAGE BangPatterns #-}

-- | Records whose fields hold containers of known sizes. Each root is printed as "NAME sp:N".
module Main (main) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.Exception (evaluate)
import Control.Monad (void)
import Data.Array (Array, listArray)
import Data.IORef
import qualified Data.IntMap.Strict as IntMap
import qualified Data.Map.Strict as Map
import qualified Data.Sequence as Seq
import qualified Data.Set as Set
import Foreign.Ptr (ptrToIntPtr)
import Foreign.StablePtr
import System.IO
import System.Mem (performMajorGC)

newtype Key = Key Int deriving (Eq, Ord)

data Session = Session !Int !Int

type Sessions = Map.Map Key Session

-- | Five variables of one type. A blocked thread also refers to the last.
data Registry = Registry {guests, members, admins, bots, banned :: TVar Sessions}

data Store = Store
  { capacity :: !Int,
    inBox :: IORef Sessions,
    unpacked :: !(IORef Sessions),
    locked :: !(MVar Sessions),
    left, right :: !Sessions,
    byId :: !(IntMap.IntMap Session),
    queue :: !(Seq.Seq Int),
    tags :: !(Set.Set Int),
    slots :: {-# UNPACK #-} !(Array Int Int),
    history :: [Int],
    pending :: [Int],
    carts :: [Cart],
    versions :: [Map.Map Int ()]
  }

data Cart = Cart {owner :: !Int, items :: !(Set.Set Int)}

-- | The unpacked field makes the positions of the others differ from their pointer indices.
data Pair = Pair !Int !Sessions !Sessions

data Tree = Leaf !Int | Branch {smaller, larger :: !Tree}

sessions :: Int -> Sessions
sessions count = Map.fromList [(Key (1000 + i), Session i count) | i <- [1 .. count]]
{-# NOINLINE sessions #-}

numbers :: Int -> [Int]
numbers count = [1001 .. 1000 + count]
{-# NOINLINE numbers #-}

forced :: [a] -> [a]
forced xs = foldr seq () xs `seq` xs

tree :: Int -> Int -> Tree
tree 0 n = Leaf n
tree depth n = Branch (tree (depth - 1) (2 * n)) (tree (depth - 1) (2 * n + 1))

-- | Adds a zero that the compiler cannot see, so that no value becomes a CAF.
makeStore :: Int -> IO Store
makeStore zero = do
  let sized n = sessions (zero + n)
      counted n = numbers (zero + n)
  boxed <- newIORef $! sized 11
  strict <- newIORef $! sized 12
  lock <- newMVar $! sized 13
  let !history' = forced (counted 19)
      !pending' = let xs = counted 1000 in xs !! 5 `seq` xs
      !carts' = forced [Cart i (Set.fromList (counted i)) | i <- [1 .. zero + 20]]
      !versions' = forced (tail (scanl (\m k -> Map.insert k () m) Map.empty (counted 50)))
  evaluate
    Store
      { capacity = zero,
        inBox = boxed,
        unpacked = strict,
        locked = lock,
        left = sized 14,
        right = sized 15,
        byId = IntMap.fromList [(i, Session i i) | i <- counted 16],
        queue = let s = Seq.fromList (counted 17) in sum s `seq` s,
        tags = Set.fromList (counted 18),
        slots = listArray (1, 21) (counted 21),
        history = history',
        pending = pending',
        carts = carts',
        versions = versions'
      }
{-# NOINLINE makeStore #-}

addRoot :: String -> a -> IO ()
addRoot name value = do
  pointer <- newStablePtr $! value
  let number = fromIntegral (ptrToIntPtr (castStablePtrToPtr pointer)) :: Int
  putStrLn (name ++ " sp:" ++ show number)
{-# NOINLINE addRoot #-}

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  zero <- subtract 1 <$> getNumCapabilities
  [a, b, c, d, e] <- mapM (\n -> newTVarIO $! sessions (zero + n)) [1, 20, 30, 40, 20000]
  addRoot "registry" (Registry a b c d e)
  void . forkIO . atomically $ readTVar e >>= check . Map.null
  makeStore zero >>= addRoot "store"
  addRoot "pair" (Pair zero (sessions (zero + 7)) (sessions (zero + 8)))
  addRoot "tree" (tree (zero + 10) 1)
  yield
  performMajorGC
  putStrLn "ready"
  void isEOF
