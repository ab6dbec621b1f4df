-- A cost centre would turn each static value into a CAF.
{-# OPTIONS_GHC -fno-prof-auto #-}

-- | Constructors whose values are static, nested, cyclic or absent.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad (void)
import Foreign.StablePtr (newStablePtr)
import System.Environment (getArgs)
import System.IO (hFlush, stdout)
import System.Mem (performMajorGC)

data Static = Static Static !Int Static | StaticLeaf deriving (Show)

data Point = Point !Int !Int deriving (Show)

data Rose = Rose !Int [Rose] deriving (Show)

data Ring = Ring !Int Ring

data Absent = Absent Int | Int :% Int | AbsentNullary deriving (Show)

-- | It leads to a CAF, so the collector tracks it, and it dies after its last use.
data Expired = Expired Int [Int] deriving (Show)

staticTree :: Static
staticTree = let shared = Static StaticLeaf 1 StaticLeaf in Static shared 2 shared
{-# NOINLINE staticTree #-}

origin :: Point
origin = Point 3 4
{-# NOINLINE origin #-}

expired :: Expired
expired = Expired 1 [1 .. 1000]
{-# NOINLINE expired #-}

buildRose :: Int -> Rose
buildRose depth = Rose depth [buildRose child | child <- [1 .. depth - 1]]
{-# NOINLINE buildRose #-}

-- | The first of three cells in a cycle.
buildRing :: Int -> Ring
buildRing start = first
  where
    first = Ring start (Ring (start + 1) (Ring (start + 2) first))
{-# NOINLINE buildRing #-}

forceRing :: Int -> Ring -> ()
forceRing count (Ring _ next) = if count == 0 then () else forceRing (count - 1) next
{-# NOINLINE forceRing #-}

force :: Show a => a -> IO ()
force = void . evaluate . length . show
{-# NOINLINE force #-}

main :: IO ()
main = do
  zero <- length <$> getArgs
  let roses = map buildRose [zero + 3, zero + 4]
      inner = buildRing (zero + 20)
      rings = [buildRing (zero + 10), inner, Ring 1 (Ring 2 inner)]
  force (roses, expired, [Absent zero, zero :% zero, AbsentNullary])
  mapM_ (evaluate . forceRing 6) rings
  _ <- newStablePtr (roses, rings)
  performMajorGC
  putStrLn "ready"
  hFlush stdout
  getContents >>= force
  force (staticTree, origin)
